// Package kafka holds the kafka_output and kafka_input plugins.
package kafka

import (
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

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
		saslField(),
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
	// A login gets half of the time, so that a request which waits for it fails with the login's own error.
	c.Logins = readLogins(r, c.Timeout/2)
	r.Check(fieldSASL, fields.ScrubberFault())
	return c
}

func isHostAndPort(seed string) bool {
	host, port, err := net.SplitHostPort(seed)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && host != "" && !strings.ContainsAny(host, "/@")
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
