package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// DetectOpenWire finds the provider by the id and the URL with which a broker introduces itself. Artemis gives Classic's name and
// one of its versions. But its id is a UUID, and its URL has no scheme.
func DetectOpenWire(brokerID, brokerURL string) *Provider {
	if _, isUUID := message.ParseUUID(brokerID); isUUID && !strings.Contains(brokerURL, "://") {
		return &artemis
	}
	return &classic
}

// RefuseOpenWire says what to use instead of OpenWire, with a broker for which we do not speak it.
func RefuseOpenWire(p *Provider) error {
	if p == &artemis {
		return fmt.Errorf("%s only imitates OpenWire, without the guarantees that we need: use a core:// or an amqp:// URL", p.Title)
	}
	return fmt.Errorf("%s does not speak OpenWire; use an amqp:// URL", p.Title)
}

// ConfusesJobs reports whether a release of Classic knows a scheduled message by the id that its sender chose, so that it may drop
// one of two. A release that does not give its number is an early one.
func ConfusesJobs(release string) bool {
	var major, minor, patch int
	_, _ = fmt.Sscanf(release, "%d.%d.%d", &major, &minor, &patch)
	return slices.Compare([]int{major, minor, patch}, []int{5, 15, 5}) < 0
}

// OpenWireScheme gives our scheme for that of one of Classic's connectors, such as nio+ssl. It leaves one of another protocol as it is.
func OpenWireScheme(connector string) string {
	scheme := "openwire"
	for part := range strings.SplitSeq(connector, "+") {
		switch part {
		case "ssl":
			scheme = "openwire+ssl"
		case "tcp", "nio", "auto":
		default:
			return connector
		}
	}
	return scheme
}
