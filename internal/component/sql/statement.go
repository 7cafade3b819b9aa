package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/host"
)

// statement is an item of queries, or the one table or query of an output that has no such list.
type statement struct {
	target database.Target
	// Any of these may be nil, and one of the last two is.
	when, args, rows *mapping
	mapsJSON         bool
}

func readStatements(r *fields.Reader) []statement {
	items := fields.Read(r, fieldQueries, r.Conf.FieldObjectList)
	if len(items) == 0 {
		return []statement{readStatement(r, "")}
	}
	alone := r.Text(fieldTable)+r.Text(fieldQuery) == "" && len(readColumns(r, fieldColumns)) == 0 && !r.Conf.Contains(fieldArgsMapping)
	r.Require(alone, fieldQueries, "takes the place of table, columns, query and args_mapping: move those into an item of the list")
	statements := make([]statement, len(items))
	for i := range items {
		statements[i] = readStatement(r, fmt.Sprintf("%s.%d.", fieldQueries, i))
	}
	return statements
}

// readStatement reads the fields whose paths have a prefix.
func readStatement(r *fields.Reader, at string) statement {
	t := database.Target{
		Table: readTable(r, at+fieldTable), Columns: readColumns(r, at+fieldColumns), Query: readQuery(r, at+fieldQuery),
		Item: strings.TrimSuffix(at, "."),
	}
	s := statement{target: t, when: readMapping(r, at+fieldWhen), args: readMapping(r, at+fieldArgsMapping), rows: readMapping(r, at+fieldRowsMapping)}
	s.mapsJSON = s.when.mapsJSON() || s.args.mapsJSON() || s.rows.mapsJSON()
	r.Require(s.args == nil || s.rows == nil, at+fieldRowsMapping, "takes the place of args_mapping: remove one or the other")
	query := parse(r.Text(fieldDriver), t.Query)
	if at != "" && r.Text(fieldDriver) == "mysql" {
		r.Require(!query.Has("ROW_COUNT", "("), at+fieldQuery, "cannot use ROW_COUNT(), since the output runs statements of its own between the items: "+
			"put both statements into a procedure, or use ON DUPLICATE KEY UPDATE")
	}
	if s.args == nil && s.rows == nil {
		r.Require(t.Query != "" && query.Parameters == 0, at+fieldArgsMapping, "is required, to give a value for each column or parameter")
	}
	if t.Query != "" {
		r.Require(t.Table == "" && len(t.Columns) == 0, at+fieldQuery, "takes the place of table and columns: remove one or the other")
	} else {
		r.Require(len(t.Columns) > 0, at+fieldColumns, "is required with table, unless there is a query")
		r.Require(!strings.Contains(t.Table, "${!"), at+fieldTable, "is not interpolated: use queries, with an item and a when for each table")
		r.AtStart().Require(t.Table != "", at+fieldTable, "is required, unless there is a query")
	}
	return s
}

// targets takes the name by which errors tell this output's queries from another's, which may be empty.
func (s outputSettings) targets(output string) database.Targets {
	targets := make(database.Targets, len(s.statements))
	for i, each := range s.statements {
		targets[i] = each.target
		targets[i].Output = output
	}
	return targets
}

// changesOf maps a batch. It gives the messages that have something to write, and the change of each. The others are as
// good as filtered, so they use up no key of an identity.
func (s outputSettings) changesOf(batch service.MessageBatch) (service.MessageBatch, []*database.Change, error) {
	mappers := make([]statementMapper, len(s.statements))
	for i, each := range s.statements {
		mappers[i] = each.on(batch)
	}
	mapsJSON := slices.ContainsFunc(s.statements, func(each statement) bool { return each.mapsJSON })
	all, lists := make([]database.Change, len(batch)), make([][]database.Row, len(batch)*len(mappers))
	writing, changes := make(service.MessageBatch, 0, len(batch)), make([]*database.Change, 0, len(batch))
	for i, message := range batch {
		change := &all[i]
		change.Rows = lists[i*len(mappers):][:len(mappers)]
		var err error
		mapAll := func() {
			for n := 0; n < len(mappers) && err == nil; n++ {
				change.Rows[n], err = mappers[n].rowsOf(i)
			}
		}
		if mapsJSON {
			host.WithParsed(message, mapAll)
		} else {
			mapAll()
		}
		if err != nil {
			if id, _ := message.MetaGet(convert.MetaMessageID); id != "" {
				return nil, nil, fmt.Errorf("cannot write message %q: %w", id, err)
			}
			return nil, nil, fmt.Errorf("cannot write message %d of %d: %w", i+1, len(batch), err)
		}
		if change.Count() > 0 {
			writing, changes = append(writing, message), append(changes, change)
		}
	}
	return writing, changes, nil
}

// statementMapper applies the mappings of a statement to the messages of one batch.
type statementMapper struct {
	columns          []string
	when, args, rows *mapper
}

func (s statement) on(batch service.MessageBatch) statementMapper {
	return statementMapper{s.target.Columns, s.when.on(batch), s.args.on(batch), s.rows.on(batch)}
}

func (m statementMapper) rowsOf(index int) ([]database.Row, error) {
	if runs, err := m.when.holds(index); !runs {
		return nil, err
	}
	if m.rows != nil {
		return m.rows.rows(index, m.columns)
	}
	row, err := m.args.row(index, m.columns)
	return []database.Row{row}, err
}
