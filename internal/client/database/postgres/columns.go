package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/fit"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

// field is a column as the server describes it. A modifier holds a length or a scale, and is -1 if there is none.
type field struct {
	name     string
	oid      uint32
	modifier int32
}

// dataType is a type with its domains taken off.
type dataType struct {
	// oid and modifier are those of an array's elements.
	oid      uint32
	modifier int32
	array    bool
}

// typeQuery descends through domains and arrays. The outermost modifier is the one in force.
const typeQuery = `WITH RECURSIVE chain (depth, oid, modifier, is_array) AS (
	SELECT 0, $1::oid, -1, false
	UNION ALL
	SELECT depth + 1, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END, CASE WHEN modifier = -1 THEN typtypmod ELSE modifier END,
		is_array OR typcategory = 'A'
	FROM chain JOIN pg_catalog.pg_type t USING (oid) WHERE typtype = 'd' OR typcategory = 'A'
) SELECT oid, modifier, is_array FROM chain ORDER BY depth DESC LIMIT 1`

// typeOf asks the catalogue once for each type.
func (p *pipeline) typeOf(ctx context.Context, conn *pgx.Conn, oid uint32) (t dataType, err error) {
	if known, ok := p.types.Load(oid); ok {
		return known.(dataType), nil
	}
	if err = conn.QueryRow(ctx, typeQuery, oid).Scan(&t.oid, &t.modifier, &t.array); err == nil {
		p.types.Store(oid, t)
	}
	return t, err
}

// layout is a database.Layout that also says of each parameter whether it is a bytea.
type layout struct {
	database.Layout
	bytea []bool
}

// layoutOf takes the description of the writer's statement, and then that of each of its tables.
func (p *pipeline) layoutOf(ctx context.Context, conn *pgx.Conn, w *database.Writer, described []description) (layout, error) {
	columns := map[string][]database.Column{}
	for i, table := range w.Tables() {
		for _, f := range described[1+i].columns {
			t, err := p.typeOf(ctx, conn, f.oid)
			if err != nil {
				return layout{}, err
			}
			t.modifier = max(t.modifier, f.modifier)
			columns[table.String()] = append(columns[table.String()], database.Column{Name: f.name, Rule: t.holding(t.rule())})
		}
	}
	oids := described[0].parameters
	types, binary := make([]dataType, len(oids)), make([]bool, len(oids))
	for i, oid := range oids {
		var err error
		if types[i], err = p.typeOf(ctx, conn, oid); err != nil {
			return layout{}, err
		}
		binary[i] = types[i].oid == pgtype.ByteaOID && !types[i].array
	}
	fitting := w.Layout(columns, func(u sqltext.Use) database.Column {
		if u.Parameter >= len(types) {
			return database.Column{}
		}
		return types[u.Parameter].operand(u)
	})
	if len(fitting) != len(binary) {
		return layout{}, sqlerr.Errorf(sqlerr.Unavailable, "the query's parameters cannot be told from its comments and strings: take every $ out of those")
	}
	return layout{fitting, binary}, nil
}

// largest has the greatest value of each type of integer.
var largest = map[uint32]int64{pgtype.Int2OID: math.MaxInt16, pgtype.Int4OID: math.MaxInt32, pgtype.Int8OID: math.MaxInt64}

// operand is for a parameter that has only the type which the server infers for it.
func (t dataType) operand(u sqltext.Use) database.Column {
	limit, integer := largest[t.oid]
	switch {
	case u.Cast && !integer && t.oid != pgtype.ByteaOID: // The query has asked for whatever the cast does.
		return database.Column{Rule: t.holding(nil)}
	case u.Cast || !integer || t.array:
		return database.Column{Rule: t.holding(t.rule())}
	case u.ByNumber: // In $1 * 100 the server infers an integer from the 100.
		return database.Column{Rule: integerIfText, Cast: func(v database.Value) string {
			if n, ok := v.(int64); ok && -limit <= n && n <= limit || v == nil {
				return ""
			}
			return "numeric"
		}}
	}
	return database.Column{Rule: func(v database.Value) (database.Value, error) {
		v, err := fit.Integer(v)
		if errors.Is(err, fit.ErrFraction) {
			err = fmt.Errorf("%w, and PostgreSQL infers an integer: write $%d::numeric", err, u.Parameter+1)
		}
		return v, err
	}}
}

func integerIfText(v database.Value) (database.Value, error) {
	if text, ok := v.(string); ok {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
	}
	return fit.Number(v)
}

func (t dataType) holding(element database.Rule) database.Rule {
	if t.array {
		return arrayOf(element)
	}
	return element
}

// rule is nil for a type that reads a value's text, and refuses what it cannot keep.
func (t dataType) rule() database.Rule {
	const moneyOID, header = 790, 4
	size, places := fit.Unlimited, fit.Microseconds
	if t.modifier >= 0 {
		size, places = int(t.modifier-header), int(t.modifier)
	}
	switch t.oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.BoolOID:
		return fit.Integer
	case pgtype.NumericOID:
		if t.modifier < 0 {
			return fit.Number
		}
		scale := (size&0x7ff ^ 0x400) - 0x400 // It has eleven bits, and a sign.
		return fit.Fixed(size>>16-scale, scale)
	case moneyOID:
		return fit.Fixed(fit.Unlimited, 2)
	case pgtype.Float4OID:
		return fit.Float(32)
	case pgtype.Float8OID:
		return fit.Float(64)
	case pgtype.VarcharOID:
		return fit.Text(size)
	case pgtype.BPCharOID:
		return fit.Padded(size)
	case pgtype.ByteaOID:
		return fit.Bytes
	case pgtype.DateOID:
		return fit.Date
	case pgtype.TimestampOID:
		return fit.Timestamp(places)
	case pgtype.TimestamptzOID:
		return fit.Instant(places)
	case pgtype.TimeOID, pgtype.TimetzOID:
		return fit.Clock(places, t.oid == pgtype.TimetzOID)
	}
	return nil
}
