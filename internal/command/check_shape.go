package command

import (
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// shapeOf walks a config whose environment variables are filled in.
func shapeOf(config string, options shape.Options) (shape.Shape, error) {
	var file yaml.Node
	if err := yaml.Unmarshal([]byte(config), &file); err != nil {
		return shape.Shape{}, err
	}
	return shape.Of(options.Config(&file)), nil
}

// shapeRemarks gives a line for each finding, and for each component that the walk could not see into.
func shapeRemarks(whole shape.Shape) string {
	var remarks strings.Builder
	for _, f := range whole.Findings {
		grade := "Warning"
		if f.Refused() {
			grade = "FAILED"
		}
		fmt.Fprintf(&remarks, "%s: %s\n", grade, f)
	}
	for _, site := range whole.Unseen {
		fmt.Fprintf(&remarks, "Note: the guarantees hold only if %s keeps them, and what it does is unknown here\n", site)
	}
	return remarks.String()
}
