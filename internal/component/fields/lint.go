package fields

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// linters holds the lint function of each component, by its name. Only init functions add to it.
var linters = map[string]func(config any) ([]any, error){}

// Benthos takes lint rules only in Bloblang, so each component's rule is one call of this function.
func init() {
	spec := bloblang.NewPluginSpec().
		Category("General").
		Description("Lists the problems in the config of a JMS component. It serves the lint rules of those components, and is not meant for mappings.").
		Param(bloblang.NewStringParam("component").Description("The name of the component.")).
		Param(bloblang.NewAnyParam("config").Description("Its fields."))
	bloblang.MustRegisterFunctionV2("jms_lint", spec, func(args *bloblang.ParsedParams) (bloblang.Function, error) {
		component, err := args.GetString("component")
		if err != nil {
			return nil, err
		}
		lint, found := linters[component]
		if !found {
			return nil, fmt.Errorf("there is no component %q", component)
		}
		config, err := args.Get("config")
		return func() (any, error) { return lint(config) }, err
	})
}

// WithLint has lint report each problem that read finds in a config of the component. Call it from init.
func WithLint(component string, spec *service.ConfigSpec, read func(*Reader)) *service.ConfigSpec {
	linters[component] = func(config any) (problems []any, err error) {
		text, err := yaml.Marshal(config)
		if err != nil {
			return nil, err
		}
		conf, err := spec.ParseYAML(string(text), nil)
		if err != nil {
			return nil, nil // a field is missing or of the wrong type, which Benthos reports itself
		}
		r := &Reader{Conf: conf, Linting: true}
		read(r)
		for _, problem := range r.problems {
			problems = append(problems, problem.Error())
		}
		return problems, nil
	}
	return spec.LintRule(fmt.Sprintf("root = jms_lint(%q, this)", component))
}
