package host

import (
	"reflect"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// failedRead starts the line with which Benthos logs a failed read.
const failedRead = "Failed to read message"

// prepareReading comes before an input is built, and gives its manager what an input of files needs.
func prepareReading(config *yaml.Node, mgr manager, leftOut func()) {
	ends, dialect := shape.ReadsFiles(config)
	if field, ok := hidden(mgr, "logger"); ok && ends && leftOut != nil {
		field.Set(watchReads(service.NewInternalResources, field, leftOut))
	}
	if field, ok := hidden(mgr, "fs"); ok && dialect != nil {
		field.Set(reflect.ValueOf(csvFS{field.Interface().(fileSystem), *dialect, func(name string, cause error) {
			resourcesOf(mgr).Logger().Errorf(failedRead+" from %s, so the rest of that file is left out: %v", name, cause)
		}}))
	}
}

// readLogger reports each failed read. After one, such as of a line that is too long, Benthos leaves out the rest of the
// file and exits with 0. Only its log tells of that.
type readLogger[L any] struct {
	logger[L]
	leftOut func()
}

// watchReads has its first argument only for the type of a logger.
func watchReads[M interface{ Logger() L }, L logger[L]](_ func(M) *service.Resources, plain reflect.Value, leftOut func()) reflect.Value {
	return reflect.ValueOf(readLogger[L]{plain.Interface().(L), leftOut})
}

func (r readLogger[_]) Error(format string, args ...any) {
	r.logger.Error(format, args...)
	if strings.HasPrefix(format, failedRead) {
		r.leftOut()
	}
}
