package main

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/program"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// settingIn gives what the group of a pattern matches in a file of resources/.
func settingIn(t *testing.T, file, pattern string) string {
	text, err := os.ReadFile(root + "/resources/" + file)
	require.NoError(t, err)
	match := regexp.MustCompile("(?m)" + pattern).FindSubmatch(text)
	require.NotNil(t, match, "%s lacks %s", file, pattern)
	return string(match[1])
}

func TestTheConfigInTheManifestsLints(t *testing.T) {
	const file = "kubernetes/config.yaml"
	config := settingIn(t, file, `(?s)(.*)`)
	for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(config, -1) {
		settingIn(t, "kubernetes/deployment.yaml", `name: (`+variable[1]+`)\b`)
		t.Setenv(variable[1], cmp.Or(map[string]string{"JMS_URL": "amqps://broker", "SQL_DSN": "postgres://db"}[variable[1]], "a"))
	}
	lints, err := service.GlobalEnvironment().FullConfigSchema("", "").NewStreamConfigLinter().LintYAML([]byte(config))
	require.NoError(t, err)
	assert.Empty(t, lints)

	var printed strings.Builder
	assert.True(t, program.Lint(&printed, []string{root + "/resources/" + file}, shape.Options{}))
	assert.Empty(t, printed.String())
}

// Benthos gives up a second after shutdown_timeout, and a signal that comes as it starts is held for another.
func TestGracePeriodsOutlastTheStop(t *testing.T) {
	const margin = 5 * time.Second
	duration := func(text string) time.Duration {
		d, err := time.ParseDuration(text)
		require.NoError(t, err)
		return d
	}
	assert.GreaterOrEqual(t,
		duration(settingIn(t, "kubernetes/deployment.yaml", `^ +terminationGracePeriodSeconds: (\d+)`)+"s"),
		duration(settingIn(t, "kubernetes/config.yaml", `^shutdown_timeout: (\w+)`))+margin)

	defaults, err := service.GlobalEnvironment().FullConfigSchema("", "").MarshalJSONV0()
	require.NoError(t, err)
	byDefault := regexp.MustCompile(`"name":"shutdown_timeout"[^}]*"default":"(\w+)"`).FindStringSubmatch(string(defaults))
	require.NotNil(t, byDefault)
	assert.GreaterOrEqual(t, duration(settingIn(t, "benthos-jms.service", `^TimeoutStopSec=(\w+)`)), duration(byDefault[1])+margin)
}
