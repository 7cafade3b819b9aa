package postgres

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

// cancelLimit is how long a script that has run out of time may take to tell the server so.
const cancelLimit = 2 * time.Second

// script is the messages of one round trip to PostgreSQL. It stands in for pgx's pipeline, which cannot name a portal.
//
// Each Sync ends a group. An error makes the server skip the rest of its group, and no more than that.
type script struct {
	encoded []byte
	groups  int
	err     error

	// naming is set where statements take turns. Each then gets a name, which spares the server from parsing and planning it
	// at every turn.
	naming bool
	// named has the text of each statement that has a name, and unnamed that of the one that has none.
	named   []string
	unnamed string
	args    parameters

	// listen, if set, sees each message of the server, with the index of its group. It must not keep the message.
	listen func(int, pgproto3.BackendMessage)
}

// answer is what the server says to one group.
type answer struct {
	err       error
	described []description
	completed int    // This counts the commands.
	value     string // This is the first column of the last row.
	tag       string // This names the last command that completed.
	status    byte   // This is 'I' outside a transaction, 'T' in one, and 'E' in one that has failed.
}

// description is what the server says of a statement that it has parsed.
type description struct {
	parameters []uint32
	columns    []field
}

func (s *script) add(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		if s.err == nil {
			s.encoded, s.err = message.Encode(s.encoded)
		}
	}
}

func (s *script) run(statement string, args ...[]byte) {
	s.unnamed = ""
	s.add(&pgproto3.Parse{Query: statement}, &pgproto3.Bind{Parameters: args}, &pgproto3.Execute{})
}

func (s *script) describe(statement string) {
	s.unnamed = statement
	s.add(&pgproto3.Parse{Query: statement}, &pgproto3.Describe{ObjectType: 'S'})
}

// prepare gives the name of a statement, and reports whether it had to be parsed.
func (s *script) prepare(statement string) (name string, fresh bool) {
	if i := slices.Index(s.named, statement); i >= 0 {
		return statementName(i), false
	}
	switch {
	case statement == s.unnamed:
		return "", false
	case s.naming && len(s.named) < database.MaxPrepared:
		name, s.named = statementName(len(s.named)), append(s.named, statement)
		s.add(&pgproto3.Close{ObjectType: 'S', Name: name}) // A pooler that has ended a transaction early may have kept one.
	default:
		s.unnamed = statement
	}
	s.add(&pgproto3.Parse{Name: name, Query: statement})
	return name, true
}

func statementName(i int) string { return marker + "_" + strconv.Itoa(i) }

// closeNamed must come first in a group, where no error makes the server skip it, and before the transaction ends, when a
// pooler takes the connection back.
func (s *script) closeNamed() {
	for i := range s.named {
		s.add(&pgproto3.Close{ObjectType: 'S', Name: statementName(i)})
	}
}

// call ends a group by running a prepared statement, for at most so many rows unless that is 0.
func (s *script) call(name string, values []database.Value, bytea []bool, maxRows uint32) {
	s.args.encode(values, bytea)
	s.add(&pgproto3.Bind{PreparedStatement: name, Parameters: s.args.values, ParameterFormatCodes: s.args.formats},
		requireMarker, &pgproto3.Execute{MaxRows: maxRows})
	s.sync()
}

func (s *script) sync() {
	s.add(&pgproto3.Sync{})
	s.groups++
}

// play gives an answer for each group. After an error of its own, the connection must be closed.
func (s *script) play(ctx context.Context, conn *pgconn.PgConn) ([]answer, error) {
	if err := cmp.Or(s.err, ctx.Err()); err != nil {
		return nil, err
	}
	socket := conn.Conn()
	inTime := context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now()) })
	// The server stops reading while its answers go unread. A write that fails shows in the reading.
	go func() { _, _ = socket.Write(s.encoded) }()
	answers, err := s.readAnswers(conn)
	if inTime() {
		return answers, err
	}
	// A backend that waits for a lock or a standby would not notice that its client has gone.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelLimit)
	defer cancel()
	_ = conn.CancelRequest(grace)
	return nil, ctx.Err()
}

func (s *script) readAnswers(conn *pgconn.PgConn) ([]answer, error) {
	answers := make([]answer, s.groups)
	for i := 0; i < s.groups; {
		message, err := conn.ReceiveMessage(context.Background())
		if err != nil {
			return nil, err
		}
		if s.listen != nil {
			s.listen(i, message)
		}
		switch a := &answers[i]; message := message.(type) {
		case *pgproto3.ErrorResponse:
			a.err = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.ParameterDescription:
			a.described = append(a.described, description{parameters: slices.Clone(message.ParameterOIDs)})
		case *pgproto3.RowDescription:
			if last := len(a.described) - 1; last >= 0 {
				for _, f := range message.Fields {
					a.described[last].columns = append(a.described[last].columns, field{name: string(f.Name), oid: f.DataTypeOID, modifier: f.TypeModifier})
				}
			}
		case *pgproto3.DataRow:
			if len(message.Values) > 0 && s.listen == nil {
				a.value = string(message.Values[0])
			}
		case *pgproto3.CommandComplete:
			a.tag, a.completed = string(message.CommandTag), a.completed+1
		case *pgproto3.ReadyForQuery:
			a.status = message.TxStatus
			i++
		}
	}
	return answers, nil
}
