package shape

import (
	"os"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"
)

// Options are what Benthos's flags --resources and --templates add to a config file.
type Options struct {
	ResourceFiles []string
	Templates     Templates
}

// OptionsOf reads those flags, which may stand before or after the name of the command.
func OptionsOf(command *cli.Context) (o Options, err error) {
	var resources, templates []string
	for _, c := range command.Lineage() {
		if len(resources) == 0 {
			resources = c.StringSlice("resources")
		}
		templates = append(c.StringSlice("templates"), templates...)
	}
	if o.ResourceFiles, err = service.Globs(service.OSFS(), resources...); err != nil {
		return o, err
	}
	o.Templates, err = ReadTemplates(templates...)
	return o, err
}

// Config returns the stream of a config file. It passes over a resource file that cannot be read, whose
// resources are then among those that the Shape lists as unseen.
func (o Options) Config(file *yaml.Node) Config {
	files := []node{rootOf(file)}
	for _, name := range o.ResourceFiles {
		if !Rereadable(name) {
			continue
		}
		text, _ := os.ReadFile(name)
		if resources, err := Parse(string(text)); err == nil {
			files = append(files, node{}.child(name+":", resources))
		}
	}
	strict := scalar(rootOf(file).field("error_handling").field("strict"), true)
	return Config{Stream: file, Resources: resourcesIn(files), Templates: o.Templates, Lenient: !strict}
}

func resourcesIn(files []node) Resources {
	return func(kind Kind, label string) (*yaml.Node, string) {
		for _, file := range files {
			for _, resource := range file.field(kind.Section()).items() {
				if resource.field("label").text() == label {
					return resource.yaml, strings.Replace(resource.path, ":.", ":", 1)
				}
			}
		}
		return nil, ""
	}
}
