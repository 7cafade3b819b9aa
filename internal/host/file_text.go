package host

import (
	"io"
	"io/fs"
	"reflect"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// prepareReading comes before an input is built, and gives its manager what an input of files needs.
func prepareReading(config *yaml.Node, mgr manager, leftOut func()) {
	ends, csv := shape.ReadsFiles(config)
	if field, ok := hidden(mgr, "logger"); ok && ends && leftOut != nil {
		field.Set(watchReads(service.NewInternalResources, field, leftOut))
	}
	if field, ok := hidden(mgr, "fs"); ok && csv {
		field.Set(reflect.ValueOf(unmarkedFS{field.Interface().(fileSystem)}))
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
	if strings.HasPrefix(format, "Failed to read message") {
		r.leftOut()
	}
}

// fileSystem is Benthos's own interface.
type fileSystem interface {
	fs.StatFS
	OpenFile(name string, flag int, perm fs.FileMode) (fs.File, error)
	Remove(name string) error
	MkdirAll(path string, perm fs.FileMode) error
}

// unmarkedFS follows the byte-order mark with which Excel saves CSV. It would become part of the first column's name.
type unmarkedFS struct{ fileSystem }

func (u unmarkedFS) Open(name string) (fs.File, error) {
	file, err := u.fileSystem.Open(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return file, nil // A glob is listing it.
	}
	return unmarkedFile{file, transform.NewReader(file, unicode.BOMOverride(transform.Nop))}, nil
}

type unmarkedFile struct {
	fs.File
	text io.Reader
}

func (u unmarkedFile) Read(into []byte) (int, error) { return u.text.Read(into) }
