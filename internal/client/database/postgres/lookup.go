package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// searcher makes the look-ups of one query.
type searcher struct {
	pipeline
	known atomic.Pointer[signature]
}

// signature is the types of the query's parameters, as they were last seen.
type signature struct {
	oids []uint32
	layout
}

// search takes one round trip. It takes another if the types turn out not to be those for which it has fitted the values,
// and another if a look-up fails, since the server then refuses all that follow.
func (p *searcher) search(ctx context.Context, borrowed *sql.Conn, s *database.Search) error {
	return borrowed.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn()
		var pending []database.Pending
		known, apart := p.known.Load(), false
		if known != nil {
			pending = s.Bind(known.Layout)
		}
		for {
			described, answers, err := ask(ctx, conn, s, known, pending, apart)
			if err != nil {
				return err
			}
			if known == nil || !slices.Equal(known.oids, described.parameters) {
				l, err := p.layoutOf(ctx, conn, s.Writer, append([]description{described}, make([]description, len(s.Tables()))...))
				if err != nil {
					return s.DB.Explain(err, sqlerr.WithoutValues)
				}
				known = &signature{described.parameters, l}
				p.known.Store(known)
				pending = s.Bind(known.Layout)
				continue
			}
			if !apart {
				if first := slices.IndexFunc(answers, func(a answer) bool { return a.err != nil }); first >= 0 {
					pending, apart = pending[first:], true
					continue
				}
			}
			for i, a := range answers {
				pending[i].Err = cmp.Or(blame(s.Writer, known.Layout, a.err), pending[i].Err)
			}
			return nil
		}
	})
}

// ask describes the query and makes the look-ups, in one read-only transaction. With apart, each first undoes any
// failure of the one before. It gives an answer for each.
func ask(ctx context.Context, conn *pgx.Conn, s *database.Search, known *signature, pending []database.Pending, apart bool) (description, []answer, error) {
	sc := script{listen: (&rowReader{search: s, types: conn.TypeMap(), pending: pending}).listen}
	sc.open("BEGIN READ ONLY", s.DB)
	if apart {
		sc.run("SAVEPOINT " + marker)
	}
	sc.describe(s.Single)
	sc.sync()
	for _, p := range pending {
		*p.Result = database.Result{}
		if apart {
			sc.run("ROLLBACK TO " + marker)
		}
		if _, fresh := sc.prepare(p.Text); fresh {
			sc.add(&pgproto3.Describe{ObjectType: 'S'})
		}
		sc.call("", p.Values, known.bytea, uint32(s.Limits.Rows+1)) //nolint:gosec // The config bounds it.
	}
	sc.run("ROLLBACK")
	sc.sync()
	answers, err := sc.play(ctx, conn.PgConn())
	if err != nil {
		return description{}, nil, err
	}
	if answers[0].err != nil {
		return description{}, nil, s.DB.Explain(answers[0].err, sqlerr.WithoutValues)
	}
	end := len(answers) - 1
	if slices.ContainsFunc(answers[:end], func(a answer) bool { return a.status == 'I' }) {
		return description{}, nil, errTransactionEnded
	}
	return answers[0].described[0], answers[1:end], answers[end].err
}

// rowReader collects the rows of ask's script, in which the first look-up is the second group.
type rowReader struct {
	search  *database.Search
	types   *pgtype.Map
	pending []database.Pending

	heading *database.Heading
	fault   error
	// decoders has nil for a column whose text is its value.
	decoders []*pgtype.Type
	values   []any
}

// decoded are the types of which the driver gives sql_input something other than their text.
var decoded = []uint32{
	pgtype.BoolOID, pgtype.ByteaOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.CIDOID, pgtype.XIDOID,
	pgtype.Float4OID, pgtype.Float8OID, pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID,
}

func (r *rowReader) listen(group int, message pgproto3.BackendMessage) {
	switch message := message.(type) {
	case *pgproto3.ParameterDescription: // The columns follow this, if the statement has any.
		r.describe(nil)
	case *pgproto3.RowDescription:
		r.describe(message.Fields)
	case *pgproto3.DataRow:
		if into := r.pending[group-1].Result; r.fault == nil && into.Err == nil {
			r.collect(into, message.Values)
		}
	case *pgproto3.ReadyForQuery:
		if r.search.Answered(); group > 0 && group <= len(r.pending) && r.fault != nil {
			r.pending[group-1].Err = r.fault
		}
	}
}

func (r *rowReader) describe(fields []pgproto3.FieldDescription) {
	r.heading, r.decoders, r.values = r.search.NewHeading(), make([]*pgtype.Type, len(fields)), make([]any, len(fields))
	for i, f := range fields {
		typeName := ""
		if t, known := r.types.TypeForOID(f.DataTypeOID); known {
			if typeName = strings.ToUpper(t.Name); slices.Contains(decoded, t.OID) {
				r.decoders[i] = t
			}
		}
		r.heading.Add(string(f.Name), typeName)
	}
	r.fault = r.heading.Fault()
}

func (r *rowReader) collect(into *database.Result, texts [][]byte) {
	for i, text := range texts {
		var err error
		switch t := r.decoders[i]; {
		case text == nil:
			r.values[i] = nil
		case t == nil:
			r.values[i] = string(text)
		default:
			if r.values[i], err = t.Codec.DecodeDatabaseSQLValue(r.types, t.OID, pgtype.TextFormatCode, text); err != nil {
				into.Err = sqlerr.Errorf(sqlerr.SuspectRow, "the driver cannot read the %s in column %d: cast it to text, or add DateStyle=ISO to the dsn", t.Name, i+1)
				return
			}
		}
	}
	r.heading.Collect(into, r.values)
}
