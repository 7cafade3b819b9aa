package sql

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

func init() {
	const name = "sql_lookup"
	spec := fields.WithLint(name, lookupSpec(), func(r *fields.Reader) { readLookup(r) })
	service.MustRegisterBatchProcessor(name, spec, newLookup)
	inspect.Stores[name] = inspect.Store{Spec: spec, Check: checkLookup}
}

type lookup struct {
	lookupSettings
	db     *database.DB
	finder *database.Lookup
	// replaces is set if the result_map may make a whole new payload.
	replaces bool

	connecting sync.Mutex
	connected  bool
}

// newLookup makes no connection, so that a pipeline starts, and waits, while the database is down.
func newLookup(conf *service.ParsedConfig, _ *service.Resources) (service.BatchProcessor, error) {
	r := &fields.Reader{Conf: conf}
	s := readLookup(r)
	if r.Err != nil {
		return nil, r.Err
	}
	db, err := database.Open(s.database)
	if err != nil {
		return nil, err
	}
	return &lookup{lookupSettings: s, db: db, finder: db.NewLookup(s.query, s.limits), replaces: assignsRoot.MatchString(r.Text(fieldResultMap))}, nil
}

// connect succeeds only once. The pool replaces a connection that is lost after that.
func (l *lookup) connect(ctx context.Context) (err error) {
	l.connecting.Lock()
	defer l.connecting.Unlock()
	switch {
	case l.connected:
	case l.db.WouldCreate != nil && l.db.WouldCreate(l.database.DSN):
		err = errNoFile
	default:
		_, err = l.db.Connect(ctx)
		l.connected = err == nil
	}
	return err
}

// ProcessBatch flags each message that fails, and never the batch.
func (l *lookup) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	args, indexes := make([]database.Row, 0, len(batch)), make([]int, 0, len(batch))
	mapper := l.args.on(batch)
	for i, message := range batch {
		if row, err := mapper.row(i, nil); err != nil {
			message.SetError(failure.Error{Err: fmt.Errorf("the look-up failed: %w", err)})
		} else {
			args, indexes = append(args, row), append(indexes, i)
		}
	}
	if err := l.connect(ctx); err != nil {
		for _, i := range indexes {
			batch[i].SetError(failure.Error{Err: fmt.Errorf("the look-up failed: %w", err), Kind: failure.Unreached})
		}
		return []service.MessageBatch{batch}, nil
	}
	for n, result := range l.finder.Run(ctx, args) {
		if i := indexes[n]; result.Err != nil {
			batch[i].SetError(failure.Error{Err: result.Err, Kind: kindOf(result.Err)})
		} else if answered, err := l.answer(batch[i], result.Rows); err != nil {
			batch[i].SetError(failure.Error{Err: err})
		} else {
			batch[i] = answered
		}
	}
	return []service.MessageBatch{batch}, nil
}

// kindOf lets no outage count against a message, even while those that need no look-up succeed. A look-up that is too
// slow may be so for its values, and would otherwise hold a connection for a whole timeout at every retry, for ever (rule 7).
func kindOf(err error) failure.Kind {
	switch {
	case sqlerr.Refused(err):
		return failure.Ordinary
	case sqlerr.CauseOf(err) == sqlerr.SuspectRow, sqlerr.CauseOf(err) == sqlerr.Overdue:
		return failure.Outage
	}
	return failure.Unreached
}

var (
	errResultDeletes = errors.New(fieldResultMap + " cannot delete a message: note the result there, and delete the message in a mapping that follows")
	errPayloadLost   = errors.New(fieldResultMap + " sets a field of a payload that is not JSON, which would be lost: parse it first, or set metadata")
	assignsRoot      = regexp.MustCompile(`\broot\s*=[^=]|\A\s*this\b`)
)

// answer gives the message that goes on. It works on copies, so that a result_map which fails half way changes nothing.
func (l *lookup) answer(message *service.Message, rows []any) (*service.Message, error) {
	if rows == nil {
		rows = []any{} // JSON would have null for a nil slice.
	}
	found := message.Copy()
	if found.SetStructuredMut(rows); l.result == nil {
		return found, nil
	}
	answered, err := message.Copy().BloblangMutateFrom(l.result.executor, found)
	switch {
	case err != nil:
		return nil, l.result.failure(err, "there may be no row, or a column may be missing or of another type")
	case answered == nil:
		return nil, errResultDeletes
	case !message.HasBytes():
		return answered, nil
	}
	payload, _ := message.AsBytes() // It never fails.
	switch before, err := message.AsStructured(); {
	case err != nil && len(payload) > 0 && answered.HasStructured() && !l.replaces:
		return nil, errPayloadLost
	case err == nil && reflect.DeepEqual(before, assigned(answered)):
		answered.SetBytes(payload) // Benthos would write the JSON anew, and a string without its quotes.
	}
	return answered, nil
}

// assigned gives the root that a mapping has left in a message.
func assigned(message *service.Message) any {
	if message.HasStructured() {
		root, _ := message.AsStructured() // It has been parsed.
		return root
	}
	text, _ := message.AsBytes() // It never fails.
	return string(text)
}

func (l *lookup) Close(context.Context) error {
	l.db.Close()
	return nil
}
