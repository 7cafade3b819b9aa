package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The first two are the words of Artemis 2.55.0 and of Classic 6.3.3. The last is a Classic whose operator has set brokerId.
func TestArtemisIsToldFromClassicOverOpenWire(t *testing.T) {
	const uuid = "c625980d-0843-11f2-8177-02fc00000001"
	assert.ErrorContains(t, RefuseOpenWire(DetectOpenWire(uuid, "127.0.0.1:61616")), "use a core:// or an amqp:// URL")
	assert.Same(t, &classic, DetectOpenWire("ID:host-42815-1799069497521-0:1", "tcp://localhost:61616"))
	assert.Same(t, &classic, DetectOpenWire(uuid, "tcp://localhost:61616"))
}

func TestWhichReleasesConfuseJobs(t *testing.T) {
	for release, want := range map[string]bool{"": true, "5.14.5": true, "5.15.4": true, "5.15.5": false, "5.15.16": false, "6.0.0-SNAPSHOT": false} {
		assert.Equal(t, want, ConfusesJobs(release), release)
	}
}
