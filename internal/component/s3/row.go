package s3

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// Parquet stores only the leaves of a nested value, each in a column of its own. Two levels on each cell let a reader
// put the value together again. This file works them out.

// position is where a value stands in its row.
type position struct {
	// leaf is the index of the value's first leaf, and lists counts the lists around it.
	leaf, lists int
	// definition counts the optional values around it that are not null, and the lists that are not empty.
	definition int
	// repetition is 0 at the start of a row, and otherwise the depth of the list in which the value begins a new element.
	repetition int
}

// cells holds what one row has so far for each leaf.
type cells [][]parquet.Value

var (
	errNotList   = errors.New("is not an array: make it one in a mapping, or change the column's type")
	errNotStruct = errors.New("is not an object")
	errUnknown   = errors.New("is not in the schema: add a column, or delete the field in a mapping")
)

func (row cells) add(c *column, value any, at position) *misfit {
	if value == nil && !c.optional {
		return &misfit{cause: errMissing}
	}
	if value == nil {
		row.addNothing(c, at)
		return nil
	}
	if c.optional {
		at.definition++
	}
	switch {
	case c.element != nil:
		return row.addList(c, value, at)
	case c.fields != nil:
		return row.addStruct(c.fields, value, at)
	}
	cell, err := c.convert(value)
	if err != nil {
		return &misfit{cause: err}
	}
	row[at.leaf] = append(row[at.leaf], cell.Level(at.repetition, at.definition, at.leaf))
	return nil
}

// addNothing marks a null or an empty list in each leaf beneath it.
func (row cells) addNothing(c *column, at position) {
	for leaf := at.leaf; leaf < at.leaf+c.leaves; leaf++ {
		row[leaf] = append(row[leaf], parquet.NullValue().Level(at.repetition, at.definition, leaf))
	}
}

func (row cells) addList(c *column, value any, at position) *misfit {
	elements, ok := value.([]any)
	if !ok {
		return &misfit{cause: errNotList}
	}
	if len(elements) == 0 {
		row.addNothing(c, at)
	}
	at.lists, at.definition = at.lists+1, at.definition+1
	for i, element := range elements {
		if wrong := row.add(c.element, element, at); wrong != nil {
			return wrong.within(strconv.Itoa(i))
		}
		at.repetition = at.lists
	}
	return nil
}

func (row cells) addStruct(fields []column, value any, at position) *misfit {
	object, ok := value.(map[string]any)
	if !ok {
		return &misfit{cause: errNotStruct}
	}
	used := 0
	for i := range fields {
		field := &fields[i]
		value, present := object[field.name]
		if wrong := row.add(field, value, at); wrong != nil {
			return wrong.within(field.name)
		}
		if at.leaf += field.leaves; present {
			used++
		}
	}
	if used < len(object) {
		return &misfit{cause: errUnknown, path: []string{firstUnknown(fields, object)}}
	}
	return nil
}

func firstUnknown(fields []column, object map[string]any) string {
	unknown := maps.Clone(object)
	for _, field := range fields {
		delete(unknown, field.name)
	}
	return fmt.Sprintf("%.64s", slices.Min(slices.Collect(maps.Keys(unknown))))
}

// misfit names a value that its column cannot take. Its cause completes the sentence "the field ...".
type misfit struct {
	path  []string
	cause error
}

func (m *misfit) within(name string) *misfit {
	m.path = slices.Insert(m.path, 0, name)
	return m
}

func (m *misfit) Error() string {
	return fmt.Sprintf("the field %q %v", strings.Join(m.path, "."), m.cause)
}

func (m *misfit) Unwrap() error { return m.cause }
