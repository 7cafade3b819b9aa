package sink

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var (
	ordersQueue, invoices = Origin{Name: "queue\x00orders", Reader: "eu:5672"}, Scope{Target: "invoices"}
	orders                = NewNamespace(ordersQueue, invoices)
)

func order(body message.Body) *message.Message {
	return &message.Message{ID: message.ID{Value: "ID:host-1:1:1"}, Timestamp: 1_700_000_000_000, Body: body}
}

// hello has everything that a sender can set, and then the edits.
func hello(edits ...func(*message.Message)) *message.Message {
	m := order(message.Text([]byte("hello")))
	m.Type, m.CorrelationID, m.ReplyTo, m.To = "created", message.ID{Value: "c"}, message.Destination{Name: "answers"}, message.Destination{Name: "orders"}
	m.GroupID, m.GroupSeq, m.Priority, m.Persistent = "g", 2, 7, true
	m.Properties = message.Map{{Key: "n", Value: int32(7)}, {Key: "rate", Value: 1e21}, {Key: "urgent", Value: true}}
	for _, edit := range edits {
		edit(m)
	}
	return m
}

func with(name string, value message.Value) func(*message.Message) {
	return func(m *message.Message) { m.Properties = append(m.Properties, message.Entry{Key: name, Value: value}) }
}

func identityOf(t testing.TB, m *message.Message) Identity {
	identity, ok := OfMessage(m, Route{})
	require.True(t, ok)
	return identity
}

var entries = message.Map{{Key: "n", Value: int32(7)}, {Key: "parts", Value: message.List{1.5, true, nil, []byte{0xff}, message.Char('x')}}}

// Users' databases and topics hold these ids. If one changes, a message that is in doubt during an
// upgrade is written twice.
func TestStoredIDsNeverChange(t *testing.T) {
	labelled := NewNamespace(ordersQueue, Scope{Target: "invoices", Label: "eu"})
	routed, _ := OfMessage(hello(), Route{Queue: "queue://a", Wildcard: true})
	var got []string
	for _, id := range slices.Concat(orders.IDs(OfKey("order-17", hello())), orders.IDs(identityOf(t, hello())), orders.IDs(routed),
		orders.IDs(identityOf(t, order(message.Body{Value: entries}))), labelled.IDs(OfKey("order-17", hello())), orders.Names()) {
		got = append(got, hex.EncodeToString(id[:]))
	}
	assert.Equal(t, []string{
		"ffffffff062c4a3e6468db1d46e8f0c8", "ffffffff9961a7e909d341f44af33145",
		"ffffffffbde9b8283008d4386a3d987f", "ffffffff9fb862f1b32445a6243c14a3",
		"ffffffff4f34f7f88007dd8992f8a982", "ffffffffed5f9c78847c864992d6e1ba",
		"ffffffffe68769c25173a32bc98e2966", "ffffffff93f1e63d6b983838dbd75785",
		"ffffffff5dd2bcff085aae0541a1917a", "ffffffffd17dd05de66d67f7967eca44",
		"ffffffffcc907e49d9413a6ab313ffa2", "ffffffff367a44400bd825235ca74732",
	}, got)
}

func TestStoredIDsOfRecordsRowsAndTokensNeverChange(t *testing.T) {
	group := Origin{Name: "kafka\x00billing", Exact: true}
	record, row := OfPlace(Log{Topic: [16]byte{1}, Partition: 2, Epoch: 3}, 258), OfContent("ID:sql-1-00", []byte("ticket"))
	table, token := Scope{Target: "invoices", Label: "eu"}, Scope{Kind: Token}
	var got []string
	for _, id := range slices.Concat(NewNamespace(group, table).IDs(record), NewNamespace(group, token).IDs(record),
		NewNamespace(Origin{Name: "outbox\x00", Exact: true}, table).IDs(row), NewNamespace(ordersQueue, token).IDs(identityOf(t, hello()))) {
		got = append(got, hex.EncodeToString(id[:]))
	}
	assert.Equal(t, []string{
		"ffffffffb5cba9afb768c085ce753711", "7927ba2c911c44e70000000000000102", "ffffffffc32530016b0c9dc636c782b7", "fffffffff6e050e5095776002a99cbb3",
	}, got)
}

func TestARecordOfAnotherTopicPartitionLeaderOrGroupHasAnotherID(t *testing.T) {
	for _, kind := range []Kind{Inbox, Token} {
		seen := map[ID]bool{}
		for _, group := range []string{"a", "b"} {
			for _, log := range []Log{{}, {Topic: [16]byte{1}}, {Partition: 1}, {Epoch: 1}} {
				for offset := range int64(2) {
					seen[NewNamespace(Origin{Name: group, Exact: true}, Scope{Kind: kind}).IDs(OfPlace(log, offset))[0]] = true
				}
			}
		}
		assert.Len(t, seen, 16)
	}
}

func TestIDsOfVersion1AreStillKnown(t *testing.T) {
	for want, identity := range map[string]Identity{
		"2564d2f3d561f0560de99a99f9414245": OfKey("order-17", hello()),
		"8600ba1a77fc987f3ce6126939b9bb2d": identityOf(t, hello()),
		"f16b9c051086748dd5138cc4bd0f2768": identityOf(t, order(message.Body{Value: entries})),
	} {
		id, _ := orders.FormerID(identity)
		assert.Equal(t, want, hex.EncodeToString(id[:]))
	}
}

func TestPipelinesShareAnIDOnlyIfTheyShareAnEnd(t *testing.T) {
	key, us, audit := OfKey("17", hello()), Origin{Name: ordersQueue.Name, Reader: "us:5672"}, Scope{Target: "audit"}
	shares := func(a, b Namespace) bool {
		return slices.ContainsFunc(a.IDs(key), func(id ID) bool { return slices.Contains(b.IDs(key), id) })
	}
	assert.True(t, shares(orders, NewNamespace(ordersQueue, audit)), "a new target")
	assert.True(t, shares(orders, NewNamespace(us, invoices)), "a new address")
	assert.False(t, shares(orders, NewNamespace(us, audit)), "both")
	assert.False(t, shares(orders, NewNamespace(ordersQueue, Scope{Target: invoices.Target, Label: "other"})), "a label")
	assert.False(t, shares(orders, NewNamespace(Origin{Name: "queue\x00refunds", Reader: ordersQueue.Reader}, invoices)), "another queue")
	copies := Origin{Name: ordersQueue.Name}
	assert.False(t, shares(NewNamespace(copies, invoices), NewNamespace(copies, audit)), "two readers of copies")
	key = OfKey("17", hello(with("x-stream-offset", "3")))
	assert.False(t, shares(orders, NewNamespace(ordersQueue, audit)), "two readers of a stream")
}

func TestAnIdentityIgnoresWhatABrokerChanges(t *testing.T) {
	for name, edit := range map[string]func(*message.Message){
		"a redelivery": func(m *message.Message) { m.Redeliveries, m.Expiration, m.UserID = 3, 5, []byte("ann") },
		"a count":      with("JMSXDeliveryCount", int32(4)),
		"a failover":   with("_AMQ_ROUTE_TO", []byte{1}),
		"bytes that Artemis shows by their address": with("signature", "[B@3ed959bb"),
		"a null": with("absent", nil),
		"a renewal": func(m *message.Message) {
			m.To.Name, m.Annotations = "other", message.Map{{Key: message.Symbol("x-routing-key"), Value: "k"}}
		},
		"STOMP": func(m *message.Message) {
			m.Properties = message.Map{{Key: "urgent", Value: "true"}, {Key: "rate", Value: "1.0E21"}, {Key: "n", Value: "7"}}
		},
	} {
		assert.Equal(t, identityOf(t, hello()).digest, identityOf(t, hello(edit)).digest, name)
	}
	a, b := message.Entry{Key: "a", Value: int32(1)}, message.Entry{Key: "b", Value: int32(2)}
	assert.Equal(t, identityOf(t, order(message.Body{Value: message.Map{a, b}})).digest, identityOf(t, order(message.Body{Value: message.Map{b, a}})).digest)
}

func TestWhatCouldBeAnotherMessageHasAnotherIdentity(t *testing.T) {
	seen := map[[32]byte]string{OfKey("ID:host-1:1:1", hello()).digest: "key"}
	for name, edit := range map[string]func(*message.Message){
		"original":     func(*message.Message) {},
		"timestamp":    func(m *message.Message) { m.Timestamp++ },
		"id":           func(m *message.Message) { m.ID.Value = "ID:host-1:1:2" },
		"body":         func(m *message.Message) { m.Body = message.Text([]byte("hello!")) },
		"list":         func(m *message.Message) { m.Body = message.Body{Value: message.List{"a", "b"}} },
		"joined":       func(m *message.Message) { m.Body = message.Body{Value: message.List{"ab"}} },
		"type":         func(m *message.Message) { m.Type = "paid" },
		"correlation":  func(m *message.Message) { m.CorrelationID.Value = "d" },
		"reply to":     func(m *message.Message) { m.ReplyTo.Name = "others" },
		"group":        func(m *message.Message) { m.GroupID = "h" },
		"sequence":     func(m *message.Message) { m.GroupSeq++ },
		"priority":     func(m *message.Message) { m.Priority++ },
		"persistence":  func(m *message.Message) { m.Persistent = false },
		"value":        func(m *message.Message) { m.Properties[0].Value = int32(8) },
		"annotation":   func(m *message.Message) { m.Annotations = message.Map{{Key: message.Symbol("x-step"), Value: "2"}} },
		"property":     with("step", "2"),
		"transaction":  with("transaction", "t-1"),
		"destination":  with("destination", "Oslo"),
		"duplicate id": with("_AMQ_DUPL_ID", "1"),
	} {
		digest := identityOf(t, hello(edit)).digest
		assert.NotContains(t, seen, digest, "%s and %s", name, seen[digest])
		seen[digest] = name
	}
}

func TestNoClaimRecognisesAMessageThatIsRestoredAsNew(t *testing.T) {
	restored := hello(with(AsNewProperty, "first"))
	for before, after := range map[Identity]Identity{identityOf(t, hello()): identityOf(t, restored), OfKey("17", hello()): OfKey("17", restored)} {
		assert.NotEqual(t, orders.IDs(before), orders.IDs(after))
		earlier, _ := orders.FormerID(before)
		later, _ := orders.FormerID(after)
		assert.NotEqual(t, earlier, later)
	}
}

func TestAMessageWithNoIDHasNoIdentity(t *testing.T) {
	_, ok := OfMessage(&message.Message{Body: message.Text([]byte("hello"))}, Route{})
	assert.False(t, ok)
}

func TestFloatsAreSpelledAsJavaSpellsThem(t *testing.T) {
	for want, v := range map[string]message.Value{
		"0.0": 0.0, "2.0": 2.0, "0.1": float32(0.1), "0.001": 0.001, "1.0E-4": 1e-4, "9999999.0": 9999999.0, "-1.25E7": -1.25e7,
	} {
		assert.Equal(t, want, textOf(v))
	}
}

func BenchmarkIDs(b *testing.B) {
	m := hello(func(m *message.Message) { m.Body = message.Text(make([]byte, 1024)) })
	b.ReportAllocs()
	for b.Loop() {
		identity, _ := OfMessage(m, Route{})
		orders.IDs(identity)
	}
}

func TestAnUnmarkedConversionForTheCoreClientHasNoIdentity(t *testing.T) {
	identified := func(id string, body message.Body, mark string) bool {
		_, ok := OfMessage(&message.Message{
			FromJava: true, ID: message.ID{Value: id}, Body: body,
			Properties: message.Map{{Key: "NATIVE_MESSAGE_ID", Value: "ID:1"}, {Key: mark, Value: "1"}},
		}, Route{})
		return ok
	}
	const madeUp = "ID:0b6f3c1e-a8d2-11f1-9c4b-0242ac110002"
	data := message.Bytes([]byte{1})
	assert.False(t, identified(madeUp, data, "region"))
	for _, mark := range []string{"JMS_AMQP_ORIGINAL_ENCODING", "__AMQ_CID", "__HDR_ARRIVAL", "content-length", "_AMQ_BRIDGE_DUP"} {
		assert.True(t, identified(madeUp, data, mark), mark)
	}
	assert.True(t, identified(madeUp, message.Text([]byte("1")), "region"), "text")
	assert.True(t, identified("ID:414d5120514d31202020202020202020d1a5f06501260040", data, "region"), "a copy on another vendor's queue")
}
