// Package charset registers the Bloblang method decode_charset. Only cmd imports it, because another
// build of Benthos may have a method of this name.
package charset

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func init() {
	spec := bloblang.NewPluginSpec().
		Category("Encoding and Encryption").
		Description("Converts bytes in a charset, such as EBCDIC, to a string. It fails on bytes that are not valid in that charset.").
		Param(bloblang.NewAnyParam("charset").Description("A name such as `IBM500`, `Cp1047` or `ISO-8859-1`, or a CCSID such as `37`.")).
		Example("", `root.name = this.name.decode("hex").decode_charset(273)`, [2]string{`{"name":"d4d093938599"}`, `{"name":"Müller"}`})
	bloblang.MustRegisterMethodV2("decode_charset", spec, newDecoder)
}

func newDecoder(params *bloblang.ParsedParams) (bloblang.Method, error) {
	charset, err := params.Get("charset")
	if err != nil {
		return nil, err
	}
	name := bloblang.ValueToString(charset)
	if !message.KnownCharset(name) {
		return nil, fmt.Errorf("the charset %.40q is not supported: give a name such as IBM500 or ISO-8859-1, or a CCSID", name)
	}
	return func(value any) (any, error) {
		data, err := bloblang.ValueAsBytes(value)
		if err != nil {
			return nil, errors.New("decode_charset needs bytes, such as content()") // Benthos's own error quotes the value.
		}
		text, ok := message.DecodeCharset(data, name)
		if !ok {
			return nil, fmt.Errorf("the bytes are not valid in the charset %s", name)
		}
		return string(text), nil
	}, nil
}
