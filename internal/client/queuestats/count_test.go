package queuestats

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestASubscriptionIsNotTakenForOneWhoseNameEndsAlike(t *testing.T) {
	var queues []queue
	for _, name := range []string{`r3\.bill:global`, `r3\.eu\.r3\.bill:global`, `app.r3\.bill`, `eu\.app.r3\.bill`, "factory.other"} {
		queues = append(queues, queue{Name: name, Consumers: 1})
	}
	for want, s := range map[string]transport.Subscription{
		`r3\.bill:global`: {Name: "r3.bill"}, `app.r3\.bill`: {Name: "r3.bill", ClientID: "app"}, "factory.other": {Name: "other"},
	} {
		assert.Equal(t, []queue{{Name: want, Consumers: 1}}, spelling(queues, s))
	}
}
