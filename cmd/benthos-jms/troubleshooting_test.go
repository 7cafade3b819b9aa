package main

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pluginTexts gives the string literals of the plugins, one a line. Comments and tests do not count.
func pluginTexts(t *testing.T) string {
	var texts strings.Builder
	plugins := os.DirFS(root)
	collect := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(plugins, path)
		require.NoError(t, err)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
			if kind == token.STRING {
				text, err := strconv.Unquote(literal)
				require.NoError(t, err)
				texts.WriteString(text + "\n")
			}
		}
		return nil
	}
	for _, dir := range []string{"plugins", "internal"} {
		require.NoError(t, fs.WalkDir(plugins, dir, collect))
	}
	return texts.String()
}

func TestTroubleshootingQuotesMessagesThatExist(t *testing.T) {
	page, err := os.ReadFile(root + "/docs/troubleshooting.md")
	require.NoError(t, err)
	texts, quoted := pluginTexts(t), regexp.MustCompile("`([^`]+)`")
	tables := regexp.MustCompile(`(?m)^\| Message \|.*\n.*\n((?:\|.*\n)+)`).FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, tables)
	for _, table := range tables {
		for row := range strings.Lines(table[1]) {
			messages := quoted.FindAllStringSubmatch(strings.Split(row, "|")[1], -1)
			assert.NotEmpty(t, messages, "this row quotes no message: %s", row)
			for _, message := range messages {
				pattern := strings.ReplaceAll(regexp.QuoteMeta(message[1]), "…", "%.+")
				assert.True(t, regexp.MustCompile(pattern).MatchString(texts), "no message in the source says %q", message[1])
			}
		}
	}
}
