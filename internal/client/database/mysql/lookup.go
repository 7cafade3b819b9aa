package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

// searcher makes the look-ups of one query, in one round trip for each bundle.
type searcher struct {
	*bundler
	// floats is set once the query has been seen to give a column that the answers to a bundle would round.
	floats atomic.Bool
}

var errRounded = errors.New("only a prepared statement gives every digit of a float")

// beginSearch makes the session read-only too, since a change of schema first ends the transaction. With the limit on rows,
// the server stops as soon as it is clear that a result has too many. It also needs a limit on time, unless it has one,
// since it does not notice that a client has given up. MariaDB runs only the first comment, and MySQL only the second.
const beginSearch = "SET SESSION TRANSACTION READ ONLY; SET sql_select_limit = %[1]d" +
	" /*M! , max_statement_time = IF(@@max_statement_time > 0, @@max_statement_time, %[2]d / 1000) */" +
	" /*!50708 , max_execution_time = CAST(IF(@@max_execution_time > 0, @@max_execution_time, %[2]d) AS UNSIGNED) */; START TRANSACTION READ ONLY"

func (b *searcher) search(ctx context.Context, conn *sql.Conn, s *database.Search) error {
	begin := fmt.Sprintf(beginSearch, s.Limits.Rows+1, (2 * s.DB.Config.Timeout).Milliseconds())
	pending := s.BindOperands()
	calls := make([]database.Call, len(pending))
	for i, p := range pending {
		calls[i] = p.Call
	}
	for done := 0; done < len(pending); {
		if b.floats.Load() {
			return s.OneByOne(ctx, conn, begin, pending[done:])
		}
		if n := b.Takes(calls[done:]); n > 0 {
			prepare, execute := b.spell(calls[done:done+n], false)
			answered, err := readBundle(ctx, conn, s, begin+";"+prepare+";"+execute+";ROLLBACK", pending[done:done+n])
			if errors.Is(err, errRounded) {
				b.floats.Store(true)
			} else if answered == n && err != nil {
				return err
			}
			if done += answered; answered == n {
				continue
			}
		}
		// This one is too large, or has ended its bundle. Alone, it shows whether the statement or a value is to blame.
		if err := s.OneByOne(ctx, conn, begin, pending[done:done+1]); err != nil {
			return err
		}
		done++
	}
	return nil
}

// readBundle counts the look-ups that have their answer.
func readBundle(ctx context.Context, conn *sql.Conn, s *database.Search, text string, pending []database.Pending) (answered int, err error) {
	rows, err := conn.QueryContext(ctx, text)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for more := true; more && answered < len(pending); more = rows.NextResultSet() {
		if columns, _ := rows.ColumnTypes(); slices.ContainsFunc(columns, isRounded) { // Read meets any error too.
			return answered, errRounded
		}
		if err := s.Read(rows, pending[answered].Result); err != nil {
			return answered, err
		}
		answered++
		s.Answered()
	}
	return answered, rows.Err()
}

// isRounded reports whether the server prints fewer digits of a column than it stores.
func isRounded(column *sql.ColumnType) bool {
	_, scale, _ := column.DecimalSize()
	return column.DatabaseTypeName() == "FLOAT" || column.DatabaseTypeName() == "DOUBLE" && scale != math.MaxInt64
}
