// Package help gives the help pages of the binary examples that it can run.
package help

import (
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

// ourExamples replaces the examples in Benthos's help whose components only other distributions have.
var ourExamples = strings.NewReplacer(
	"create kafka//file", "create jms_input//file",
	"create stdin/bloblang,awk/nats", "create stdin/mapping,log/jms_output",
	"create file,http_server/protobuf/http_client", "create file,http_server/jms_request/http_client",
)

// Each help page is edited as it is printed, since Benthos has no option for the texts.
func init() {
	printHelp := cli.HelpPrinter
	cli.HelpPrinter = func(w io.Writer, template string, data any) {
		var page strings.Builder
		printHelp(&page, template, data)
		_, _ = ourExamples.WriteString(w, page.String()) // The printer has no way to report an error.
	}
}
