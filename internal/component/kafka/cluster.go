// Package kafka holds the kafka_output and kafka_input plugins.
package kafka

import (
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldSeeds    = "seed_brokers"
	fieldClientID = "client_id"
	fieldTLS      = "tls"
	fieldSASL     = "sasl"
	fieldTimeout  = "timeout"

	mechanismPlain    = "PLAIN"
	mechanismSCRAM256 = "SCRAM-SHA-256"
	mechanismSCRAM512 = "SCRAM-SHA-512"
	mechanismNone     = "none"
)

func seedsField() *service.ConfigField {
	return service.NewStringListField(fieldSeeds).
		Description("Brokers from which to learn of the rest, each as `host:port`. An item may list several, with commas between them.").
		Example([]string{"localhost:9092"})
}

// clusterFields gives the fields that readCluster needs, besides seedsField.
func clusterFields(timeout string) []*service.ConfigField {
	return fields.ScrubbingNumbers([]*service.ConfigField{
		service.NewTLSToggledField(fieldTLS).Description("TLS settings. The brokers' certificates and host names are verified."),
		service.NewObjectListField(fieldSASL,
			service.NewStringEnumField("mechanism", mechanismPlain, mechanismSCRAM256, mechanismSCRAM512, mechanismNone).
				Description("How to log in. `PLAIN` sends the password as it is, so use it with TLS."),
			service.NewStringField("username").Description("The user to log in as.").Example("app").Default(""),
			service.NewStringField("password").Description("That user's password.").Example("${KAFKA_PASSWORD}").Default("").Secret(),
		).Description("Logins, of which the first that the cluster supports is used.").
			Example([]any{map[string]any{"mechanism": mechanismSCRAM512, "username": "app", "password": "${KAFKA_PASSWORD}"}}).Default([]any{}),
		service.NewStringField(fieldClientID).
			Description("The name by which the cluster's logs and quotas know this client.").Example("orders-bridge").Default("benthos-jms").Advanced(),
		service.NewDurationField(fieldTimeout).Description(timeout).Example("30s").Default("10s").Advanced(),
	})
}

func readCluster(r *fields.Reader) kafka.Cluster {
	c := kafka.Cluster{ClientID: r.Text(fieldClientID), Timeout: r.Duration(fieldTimeout, time.Second), Seeds: readList(r, fieldSeeds)}
	r.AtStart().Require(len(c.Seeds) > 0, fieldSeeds, "must name at least one broker")
	for _, seed := range c.Seeds {
		// The text is not quoted, since a URL may hold a password.
		r.AtStart().Require(isHostAndPort(seed), fieldSeeds, "each must be host:port, with no scheme or login")
	}
	c.TLS = connection.ReadToggledTLS(r)
	for _, login := range fields.Read(r, fieldSASL, r.Conf.FieldObjectList) {
		if mechanism := readLogin(r, &fields.Reader{Conf: login}); mechanism != nil {
			c.SASL = append(c.SASL, mechanism)
		}
	}
	r.Check(fieldSASL, fields.ScrubberFault())
	return c
}

func isHostAndPort(seed string) bool {
	host, port, err := net.SplitHostPort(seed)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && host != "" && !strings.ContainsAny(host, "/@")
}

func readLogin(r, login *fields.Reader) sasl.Mechanism {
	mechanism, user, password := login.Text("mechanism"), login.Text("username"), login.Text("password")
	r.AtStart().Require(mechanism == mechanismNone || user != "" && password != "", fieldSASL, "needs a username and a password")
	switch mechanism {
	case mechanismPlain:
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	case mechanismSCRAM256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case mechanismSCRAM512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	r.AtStart().Require(mechanism == mechanismNone, fieldSASL, "the mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or none")
	return nil
}

// readList reads a list whose items may hold commas, so that one environment variable can give several.
func readList(r *fields.Reader, field string) (list []string) {
	for _, items := range fields.Read(r, field, r.Conf.FieldStringList) {
		for item := range strings.SplitSeq(items, ",") {
			if item = strings.TrimSpace(item); item != "" {
				list = append(list, item)
			}
		}
	}
	return list
}
