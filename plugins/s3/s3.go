// Package s3 adds s3_output to any Benthos program that imports it:
//
//	import _ "github.com/benthos-jms/benthos-jms/plugins/s3"
package s3

import _ "github.com/benthos-jms/benthos-jms/internal/component/s3" // registers the output
