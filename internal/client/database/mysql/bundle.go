package mysql

import (
	"context"
	"database/sql"
	"encoding/hex"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// bundler sends many calls as one text, since the driver waits for the answer to each call of a prepared statement:
//
//	PREPARE jms_0 FROM ...;  SET @jms_0 = 7, @jms_1 = 8;  EXECUTE jms_0 USING @jms_0;  EXECUTE jms_0 USING @jms_1
//
// The values are still parameters, and never part of a query. Each is spelt as a number or in hexadecimal, so nothing
// depends on escaping.
type bundler struct {
	// collation is the connection's, which the driver's own parameters have too.
	collation string
}

// Spelling more than doubles these, and the whole should stay below a max_allowed_packet of 1 MB. A larger
// call is worth a round trip of its own.
const largestCall, largestBundle = 32 << 10, 384 << 10

// Takes is database.Bundler's.
func (b *bundler) Takes(calls []database.Call) int {
	var texts []string
	var total int64
	for n, call := range calls {
		size := database.Row(call.Values).Footprint()
		if !slices.Contains(texts, call.Text) {
			texts, size = append(texts, call.Text), size+int64(len(call.Text))
		}
		total += size
		if size > largestCall || total > largestBundle || len(texts) > database.MaxPrepared || slices.ContainsFunc(call.Values, lacksLiteral) {
			return n
		}
	}
	return len(calls)
}

// Run is database.Bundler's. It prepares in a round trip of its own, so that no row is blamed for a statement.
func (b *bundler) Run(ctx context.Context, db *database.DB, tx *sql.Tx, calls []database.Call) (failed int, err error) {
	// The driver does not say which statement of a text has failed, so a variable notes each turn to another. That is
	// worth its cost where the turns are few, as they are for a message that is tried alone and needs a reason.
	turns := 0
	for i := 1; i < len(calls); i++ {
		if calls[i].Text != calls[i-1].Text {
			turns++
		}
	}
	traced := turns <= database.MaxPrepared
	prepare, execute := b.spell(calls, traced)
	if _, err := tx.ExecContext(ctx, prepare); err != nil {
		return -1, db.Blameless(err, sqlerr.WithoutValues)
	}
	_, err = tx.ExecContext(ctx, execute)
	if err == nil || !traced || tx.QueryRowContext(ctx, "SELECT @jms_turn").Scan(&failed) != nil || failed >= len(calls) {
		failed = -1
	}
	return failed, err
}

// spell gives the statements that prepare the calls, and those that make them and then deallocate. What a failure leaves
// prepared is replaced by the next bundle, which uses the same names.
func (b *bundler) spell(calls []database.Call, traced bool) (prepare, execute string) {
	var texts []string
	var prepares, sets, executes, deallocates []byte
	name := func(text []byte, before string, n int) []byte {
		return strconv.AppendInt(append(append(text, before...), "jms_"...), int64(n), 10)
	}
	variables := 0
	sets = append(sets, "SET @jms_turn=0"...)
	for i, call := range calls {
		statement := slices.Index(texts, call.Text)
		if statement < 0 {
			statement, texts = len(texts), append(texts, call.Text)
			prepares = b.appendLiteral(append(prepares, ";SET @jms_text="...), call.Text)
			prepares = append(name(prepares, ";PREPARE ", statement), " FROM @jms_text"...)
			deallocates = name(deallocates, ";DEALLOCATE PREPARE ", statement)
		}
		if traced && i > 0 && call.Text != calls[i-1].Text {
			executes = strconv.AppendInt(append(executes, ";SET @jms_turn="...), int64(i), 10)
		}
		executes = name(executes, ";EXECUTE ", statement)
		before := " USING @"
		for _, v := range call.Values {
			sets = b.appendLiteral(append(name(sets, ",@", variables), '='), v)
			executes, before = name(executes, before, variables), ",@"
			variables++
		}
	}
	return string(prepares[1:]), string(slices.Concat(sets, executes, deallocates))
}

func lacksLiteral(v database.Value) bool {
	switch v.(type) {
	case nil, bool, int64, uint64, float64, string, []byte:
		return false
	}
	return true
}

// appendLiteral gives a value the type that the driver would.
func (b *bundler) appendLiteral(text []byte, v database.Value) []byte {
	switch v := v.(type) {
	case bool:
		return strconv.AppendBool(text, v)
	case int64:
		return strconv.AppendInt(text, v, 10)
	case uint64:
		return strconv.AppendUint(text, v, 10)
	case float64:
		return strconv.AppendFloat(text, v, 'e', -1, 64) // Without an exponent it would be a decimal.
	case string:
		return b.appendBytes(text, []byte(v))
	case []byte:
		return b.appendBytes(text, v)
	}
	return append(text, "NULL"...)
}

func (b *bundler) appendBytes(text, value []byte) []byte {
	if !utf8.Valid(value) {
		return append(hex.AppendEncode(append(text, "_binary X'"...), value), '\'')
	}
	return append(append(hex.AppendEncode(append(text, "_utf8mb4 X'"...), value), "' COLLATE "...), b.collation...)
}
