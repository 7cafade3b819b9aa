package jms

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

type noCredentials struct{}

func (noCredentials) Credentials(context.Context, string) (string, string, error) { return "", "", nil }

func TestACredentialSourceNameIsUsedOnce(t *testing.T) {
	name := harness.Name(t)
	require.NoError(t, RegisterCredentialSource(name, noCredentials{}))
	require.ErrorContains(t, RegisterCredentialSource(name, noCredentials{}), "already registered")
	require.Error(t, RegisterCredentialSource("", noCredentials{}))
	require.Error(t, RegisterCredentialSource("nothing", nil))
}
