// Package selectorfn evaluates JMS selectors on metadata, and is the Bloblang function jms_selector.
package selectorfn

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/selector"
)

var headerKeys = map[string]string{
	"JMSCorrelationID":  convert.MetaCorrelationID,
	"JMSDeliveryMode":   convert.MetaDeliveryMode,
	"JMSExpiration":     convert.MetaExpiration,
	"JMSMessageID":      convert.MetaMessageID,
	"JMSPriority":       convert.MetaPriority,
	"JMSRedelivered":    convert.MetaRedelivered,
	"JMSTimestamp":      convert.MetaTimestamp,
	"JMSType":           convert.MetaType,
	"JMSXDeliveryCount": convert.MetaDeliveryCount,
	"JMSXGroupID":       convert.MetaGroupID,
	"JMSXGroupSeq":      convert.MetaGroupSeq,
	"JMSXUserID":        convert.MetaUserID,
}

// unsetHeaders are what brokers read where a message has no such header, and so no metadata.
var unsetHeaders = map[string]any{convert.MetaExpiration: int64(0), convert.MetaTimestamp: int64(0), convert.MetaGroupSeq: int32(0)}

// identifierKey gives the metadata key that holds a selector's identifier.
func identifierKey(identifier string) string {
	if key, ok := headerKeys[identifier]; ok {
		return key
	}
	return convert.MetadataKey(identifier)
}

// Selects evaluates a selector on metadata.
func Selects(s *selector.Selector, metadata func(key string) any) bool {
	return s.Matches(func(identifier string) any {
		key := identifierKey(identifier)
		value := metadata(key)
		if value == nil {
			return unsetHeaders[key]
		}
		if mode, ok := value.(string); ok && key == convert.MetaDeliveryMode {
			return strings.ToUpper(mode)
		}
		return convert.Narrowed(value)
	})
}

func init() {
	spec := bloblang.NewPluginSpec().
		Category("Message Info").
		Description("Reports whether the message's metadata meets a JMS selector. Headers are read from the `jms_*` keys, and properties from their own.").
		Param(bloblang.NewStringParam("selector").Description("The selector. A literal is compiled once.")).
		ExampleNotTested("", `root.urgent = jms_selector("JMSPriority > 4 AND region = 'EU'")`)
	bloblang.MustRegisterAdvancedFunction("jms_selector", spec, func(args *bloblang.ParsedParams) (bloblang.AdvancedFunction, error) {
		text, err := args.GetString("selector")
		if err != nil {
			return nil, err
		}
		return selectorFunction(text)
	})
}

func selectorFunction(text string) (bloblang.AdvancedFunction, error) {
	s, err := selector.Parse(text)
	if err != nil {
		return nil, err
	}
	queries := map[string]*bloblang.ExecFunction{}
	for _, identifier := range s.Identifiers() {
		key := identifierKey(identifier)
		if queries[key], err = metadataQuery(key); err != nil {
			return nil, err
		}
	}
	return func(ctx *bloblang.ExecContext) (any, error) {
		var failure error
		matches := Selects(s, func(key string) any {
			value, err := ctx.Exec(queries[key])
			if err != nil {
				failure = err
			}
			return value
		})
		return matches, failure
	}, nil
}

// metadataQuery compiles the Bloblang query metadata(key).
//
// Benthos does not show a plugin function the message, but lets it run any query that it was given as an
// argument. So metadataQuery parses a call of a throw-away function, and keeps that function's argument.
// This relies on Benthos building a function as it parses the call. If it stops doing so, the mapping fails to parse.
func metadataQuery(key string) (query *bloblang.ExecFunction, err error) {
	env := bloblang.NewEnvironment()
	spec := bloblang.NewPluginSpec().Param(bloblang.NewQueryParam("query", false))
	err = env.RegisterAdvancedFunction("keep", spec, func(args *bloblang.ParsedParams) (_ bloblang.AdvancedFunction, err error) {
		query, err = args.GetQuery("query")
		return nil, err
	})
	if err == nil {
		_, err = env.Parse(fmt.Sprintf("root = keep(metadata(%q))", key))
	}
	if err == nil && query == nil {
		err = errors.New("this version of Benthos does not let jms_selector read metadata: build with the version that benthos-jms names in its go.mod")
	}
	return query, err
}
