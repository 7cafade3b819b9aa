package jndi

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFilesJoinedWithTheirByteOrderMarksReadAsOne(t *testing.T) {
	got, err := readProperties([]byte("\ufeffa=1\r\n\ufeffb=2\r\n\ufeff# a comment\r\n"))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, got)
}
