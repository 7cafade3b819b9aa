package main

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

// mendHelp edits each help page as it is printed, since Benthos has no option for the texts.
func mendHelp() {
	printHelp := cli.HelpPrinter
	cli.HelpPrinter = func(w io.Writer, template string, data any) {
		var page strings.Builder
		printHelp(&page, template, data)
		_, _ = ourExamples.WriteString(w, page.String()) // The printer has no way to report an error.
	}
}
