package xml

import (
	"sync"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// inBytesMessage reports whether the message that is being mapped came as a BytesMessage, which nothing has converted.
func inBytesMessage(ctx *bloblang.ExecContext) bool {
	bodyType, _ := ctx.Exec(bodyTypeQuery()) // With no such metadata it is null.
	return bodyType == "bytes"
}

// bodyTypeQuery reads the metadata jms_body_type. A method can see its message only through a query, and Benthos hands one
// out only as the argument of a plugin.
var bodyTypeQuery = sync.OnceValue(func() (query *bloblang.ExecFunction) {
	env := bloblang.NewEnvironment()
	spec := bloblang.NewPluginSpec().Param(bloblang.NewQueryParam("query", false))
	err := env.RegisterFunctionV2("keep", spec, func(params *bloblang.ParsedParams) (_ bloblang.Function, err error) {
		query, err = params.GetQuery("query")
		return nil, err
	})
	if err == nil {
		_, err = env.Parse(`root = keep(metadata("jms_body_type"))`)
	}
	if err != nil {
		panic(err)
	}
	return query
})
