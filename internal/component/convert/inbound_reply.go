package convert

import (
	"cmp"
	"context"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Answered gives msg the content of its reply. msg keeps its context, and so its epoch, and the
// headers that identify it and its caller.
func (f Format) Answered(msg *service.Message, reply *message.Message) *service.Message {
	properties := withoutTrace(reply.Properties) // the caller stays in its own trace
	// An output looks in the original for the wire types of the body and properties, so the original takes the reply's.
	merged := *cmp.Or(OriginalOf(msg), &NoOriginal)
	merged.Body, merged.Type, merged.Footers, merged.Lasting = reply.Body, reply.Type, reply.Footers, reply.Lasting
	merged.ContentType, merged.ContentEncoding = reply.ContentType, reply.ContentEncoding
	merged.Properties = slices.Concat(WithoutNames(merged.Properties, []string{DuplicateIDProperty}), properties)
	msg = msg.WithContext(context.WithValue(msg.Context(), originalKey{}, &merged))

	for _, key := range []string{MetaType, metaContentType, DuplicateIDProperty} {
		msg.MetaDelete(key) // each described the request's payload
	}
	setText(msg, MetaType, reply.Type)
	setText(msg, metaContentType, reply.ContentType)
	setText(msg, MetaBodyType, reply.Body.Type.String())
	for _, property := range properties {
		msg.MetaSetMut(MetadataKey(entryName(property)), plainValue(property.Value))
	}
	f.setPayload(msg, reply)
	return msg
}
