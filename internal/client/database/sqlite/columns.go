package sqlite

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/fit"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

func columns(ctx context.Context, q database.Querier, table sqltext.Name) (found []database.Column, err error) {
	last := len(table) - 1
	pragma := strings.Join(append(table[:last:last], "table_info("+table[last]+")"), ".")
	var name, declared string
	var ignored any
	err = database.Each(ctx, q, "PRAGMA "+pragma, nil, []any{&ignored, &name, &declared, &ignored, &ignored, &ignored}, func() error {
		found = append(found, database.Column{Name: name, Rule: database.Rule(fit.Finite).Then(rule(strings.ToUpper(declared))).Then(spellTime)})
		return nil
	})
	return found, err
}

// spellTime gives a form that SQLite's own functions read, and that sorts as text.
var spellTime = fit.In(time.UTC)

var (
	textAffinity = regexp.MustCompile(`CHAR|CLOB|TEXT`)
	realAffinity = regexp.MustCompile(`REAL|FLOA|DOUB`) //nolint:misspell // These are SQLite's own prefixes.
	numberType   = regexp.MustCompile(`NUM|DEC|MONEY`)
	scale        = regexp.MustCompile(`,\s*(\d\d?)\s*\)`)
)

// rule follows the order in which SQLite finds a column's affinity. It heeds no length or scale, as SQLite does not.
func rule(declared string) database.Rule {
	switch {
	case strings.Contains(declared, "INT"):
		return withoutNoise(0).Then(fit.IntegerOrFloat)
	case textAffinity.MatchString(declared):
		return fit.Text(fit.Unlimited)
	case strings.Contains(declared, "BLOB"):
		return database.Rule(fit.Bytes).Then(number)
	case declared == "", declared == "ANY":
		return number
	case realAffinity.MatchString(declared):
		return fit.Float(64)
	case strings.HasPrefix(declared, "BOOL"):
		return fit.Boolean
	case numberType.MatchString(declared):
		if match := scale.FindStringSubmatch(declared); match != nil {
			places, _ := strconv.Atoi(match[1])
			return withoutNoise(places).Then(fit.IntegerOrFloat)
		}
		return fit.IntegerOrFloat
	case declared == "DATE":
		return database.Rule(date).Then(unconverted)
	case strings.HasPrefix(declared, "JSON") && declared != "JSONB":
		return fit.Text(fit.Unlimited).Then(fit.IntegerOrFloat)
	}
	return unconverted
}

// withoutNoise makes of a float what a column with so many decimal places would on another database, unless that refused it.
func withoutNoise(places int) database.Rule {
	fixed := fit.Fixed(fit.Unlimited, places)
	return func(v database.Value) (database.Value, error) {
		if _, ok := v.(float64); ok {
			if near, err := fixed(v); err == nil {
				return near, nil
			}
		}
		return v, nil
	}
}

// number binds a number as one, since text would compare as greater than any.
func number(v database.Value) (database.Value, error) {
	if _, ok := v.(database.Decimal); !ok {
		return v, nil
	}
	if f, err := fit.Float(64)(v); err == nil {
		return f, nil
	}
	return fit.IntegerOrFloat(v)
}

func date(v database.Value) (database.Value, error) {
	if _, ok := v.(time.Time); ok {
		return fit.Date(v)
	}
	return v, nil
}

// unconverted is for a type that SQLite does not know, such as STRING or UUID, in which it would store 007 as 7.
func unconverted(v database.Value) (database.Value, error) {
	text, ok := v.(string)
	if !ok {
		return number(v)
	}
	stored, err := fit.IntegerOrFloat(text)
	if err != nil || string(database.AppendText(nil, stored)) != text {
		return nil, errors.New("SQLite would make a number of the text: declare the column as TEXT")
	}
	return v, nil
}

func operand(sqltext.Use) database.Column {
	return database.Column{Rule: spellTime.Then(fit.Finite).Then(number)}
}
