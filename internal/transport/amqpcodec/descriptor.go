package amqpcodec

// Descriptor says what a described value is.
type Descriptor uint64

// The descriptors that we read or write.
const (
	Unknown Descriptor = 0

	Open        Descriptor = 0x10
	Begin       Descriptor = 0x11
	Attach      Descriptor = 0x12
	Flow        Descriptor = 0x13
	Transfer    Descriptor = 0x14
	Disposition Descriptor = 0x15
	Detach      Descriptor = 0x16
	End         Descriptor = 0x17
	Close       Descriptor = 0x18
	Error       Descriptor = 0x1d

	Received Descriptor = 0x23
	Accepted Descriptor = 0x24
	Rejected Descriptor = 0x25
	Released Descriptor = 0x26
	Modified Descriptor = 0x27
	Source   Descriptor = 0x28
	Target   Descriptor = 0x29

	DeleteOnClose Descriptor = 0x2b

	Coordinator        Descriptor = 0x30
	Declare            Descriptor = 0x31
	Discharge          Descriptor = 0x32
	Declared           Descriptor = 0x33
	TransactionalState Descriptor = 0x34

	SASLOutcome Descriptor = 0x44

	header                Descriptor = 0x70
	deliveryAnnotations   Descriptor = 0x71
	messageAnnotations    Descriptor = 0x72
	properties            Descriptor = 0x73
	applicationProperties Descriptor = 0x74
	data                  Descriptor = 0x75
	amqpSequence          Descriptor = 0x76
	AMQPValue             Descriptor = 0x77
	footer                Descriptor = 0x78
)

// descriptorsByName holds the symbolic forms, which a peer may send in place of the numbers.
var descriptorsByName = map[string]Descriptor{
	"amqp:open:list":                  Open,
	"amqp:begin:list":                 Begin,
	"amqp:attach:list":                Attach,
	"amqp:flow:list":                  Flow,
	"amqp:transfer:list":              Transfer,
	"amqp:disposition:list":           Disposition,
	"amqp:detach:list":                Detach,
	"amqp:end:list":                   End,
	"amqp:close:list":                 Close,
	"amqp:error:list":                 Error,
	"amqp:received:list":              Received,
	"amqp:accepted:list":              Accepted,
	"amqp:rejected:list":              Rejected,
	"amqp:released:list":              Released,
	"amqp:modified:list":              Modified,
	"amqp:source:list":                Source,
	"amqp:target:list":                Target,
	"amqp:coordinator:list":           Coordinator,
	"amqp:declared:list":              Declared,
	"amqp:transactional-state:list":   TransactionalState,
	"amqp:sasl-outcome:list":          SASLOutcome,
	"amqp:header:list":                header,
	"amqp:delivery-annotations:map":   deliveryAnnotations,
	"amqp:message-annotations:map":    messageAnnotations,
	"amqp:properties:list":            properties,
	"amqp:application-properties:map": applicationProperties,
	"amqp:data:binary":                data,
	"amqp:amqp-sequence:list":         amqpSequence,
	"amqp:amqp-value:*":               AMQPValue,
	"amqp:footer:map":                 footer,
}
