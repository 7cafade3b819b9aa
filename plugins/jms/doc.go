// Package jms adds jms_input, jms_output and jms_request to a Benthos build. Import it for its effect:
//
//	import _ "github.com/benthos-jms/benthos-jms/plugins/jms"
//
// A program that starts Benthos with [Run] or [RunCLI] also gets the checks and the speed of the benthos-jms binary.
package jms
