package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/redpanda-data/benthos/v4/public/bloblang"

	"github.com/benthos-jms/benthos-jms/internal/text"
)

// Some of Bloblang's methods garble text that is not UTF-8, or round a long number. This file mends them for the whole
// program. It must do so before main starts, since Benthos has no lock on its methods.
func init() {
	env, ok := internalBloblang(bloblang.XWrapEnvironment, bloblang.GlobalEnvironment())
	if !ok {
		return // Watch refuses such a version of Benthos.
	}
	spec := bloblang.NewPluginSpec().Category("Parsing").
		Description("Parses a string as a JSON document. A number becomes a float, unless that would change it.").
		Param(bloblang.NewBoolParam("use_number").Description("Keeps every number as it is written.").Optional())
	err := errors.Join(bloblang.RegisterMethodV2("parse_json", spec, parseJSON), guardMethods(env.WithoutMethods(), env.WalkMethods, env.RegisterMethod))
	if err != nil {
		panic(err)
	}
}

// internalBloblang has its first argument only for the type of its result.
func internalBloblang[Env any](_ func(Env) *bloblang.Environment, public *bloblang.Environment) (Env, bool) {
	return peek[Env](public, "env")
}

// guards see the value that a method is called on, and may mend or refuse it.
var guards = map[string]func(any) (any, error){
	"format_json": writable, "string": writableIfStructured, "bytes": writableIfStructured,
	"uppercase": letters, "lowercase": letters, "capitalize": letters,
	"parse_csv": func(value any) (any, error) {
		if raw, err := bloblang.ValueAsBytes(value); err == nil {
			return io.ReadAll(text.CSV(bytes.NewReader(raw)))
		}
		return value, nil
	},
}

func writable(value any) (any, error) { return value, text.Writable(value) }

func writableIfStructured(value any) (any, error) {
	switch value.(type) {
	case []any, map[string]any:
		return writable(value)
	}
	return value, nil
}

func letters(value any) (any, error) {
	if raw, isBytes := value.([]byte); isBytes {
		return value, text.Writable(string(raw))
	}
	return writable(value)
}

// query is Benthos's own interface of a Bloblang expression.
type query[Context, Targets, Paths any] interface {
	Exec(Context) (any, error)
	Annotation() string
	QueryTargets(Targets) (Targets, Paths)
}

// guarded is an expression whose value passes a guard.
type guarded[Context, Targets, Paths any] struct {
	query[Context, Targets, Paths]
	guard func(any) (any, error)
}

func (g guarded[Context, _, _]) Exec(ctx Context) (any, error) {
	value, err := g.query.Exec(ctx)
	if err != nil {
		return nil, err
	}
	return g.guard(value)
}

// guardMethods registers each method that has a guard anew. The plain environment must be a copy, which keeps Benthos's own.
func guardMethods[Spec, Params any, Constructor ~func(Q, Params) (Q, error), Q query[Context, Targets, Paths], Context, Targets, Paths any](
	plain any, walk func(func(string, Spec)), register func(Spec, Constructor) error,
) (err error) {
	parser, ok := peek[interface {
		InitMethod(string, Q, Params) (Q, error)
	}](plain, "pCtx")
	if !ok {
		return errUnknownBenthos
	}
	walk(func(name string, spec Spec) {
		if guard := guards[name]; guard != nil {
			err = errors.Join(err, register(spec, func(target Q, params Params) (Q, error) {
				target, err := as[Q](guarded[Context, Targets, Paths]{target, guard})
				if err != nil {
					return target, err
				}
				return parser.InitMethod(name, target, params)
			}))
		}
	})
	return err
}

func parseJSON(params *bloblang.ParsedParams) (bloblang.Method, error) {
	useNumber, err := params.GetOptionalBool("use_number")
	return bloblang.BytesMethod(func(raw []byte) (value any, err error) {
		if raw, err = text.JSON(raw); err != nil {
			return nil, err
		}
		value, ok := text.ParseJSON(raw)
		if !ok {
			decoder := json.NewDecoder(bytes.NewReader(raw))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				return nil, fmt.Errorf("failed to parse value as JSON: %w", err)
			}
		}
		if useNumber != nil && *useNumber {
			return value, nil
		}
		return withFloats(value), nil
	}), err
}

// withFloats makes a float64 of each number that stays the same number as one.
func withFloats(value any) any {
	switch value := value.(type) {
	case json.Number:
		if f, same := text.Float(value.String()); same {
			return f
		}
	case []any:
		for i, item := range value {
			value[i] = withFloats(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = withFloats(member)
		}
	}
	return value
}
