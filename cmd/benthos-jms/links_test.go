package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`) // A link with a colon leads out of the repository.
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^a-z0-9_ -]`)
	namedPage   = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
)

// prose gives a page without its code blocks, or nothing if there is no such page.
func prose(tree fs.FS, page string) string {
	text, _ := fs.ReadFile(tree, page)
	return codeBlock.ReplaceAllString(string(text), "")
}

// linksOf gives the targets of a page's links, as paths from the top of the tree.
func linksOf(tree fs.FS, page string) (targets []string) {
	for _, match := range link.FindAllStringSubmatch(prose(tree, page), -1) {
		if strings.HasPrefix(match[1], "#") {
			targets = append(targets, page+match[1])
		} else {
			targets = append(targets, path.Join(path.Dir(page), match[1]))
		}
	}
	return targets
}

// resolves reports whether the target's file exists, and has a heading with its anchor as GitHub would spell it.
func resolves(tree fs.FS, target string) bool {
	file, anchor, anchored := strings.Cut(target, "#")
	if _, err := fs.Stat(tree, file); err != nil {
		return false
	}
	return !anchored || slices.ContainsFunc(heading.FindAllStringSubmatch(prose(tree, file), -1), func(match []string) bool {
		return anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
	})
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	tree := os.DirFS(root)
	for _, page := range manualPages(t) {
		for _, target := range linksOf(tree, page) {
			assert.True(t, resolves(tree, target), "%s links to %s", page, target)
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	targets := linksOf(os.DirFS(root), "README.md")
	for _, page := range manualPages(t) {
		linked := slices.Contains(targets, page) || slices.Contains(targets, path.Dir(page))
		assert.True(t, linked || page == "README.md", "the README has no link to %s", page)
	}
}

func TestErrorsSamplesAndCommentsNamePagesThatExist(t *testing.T) {
	tree := os.DirFS(root)
	check := func(file string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		switch {
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == "target"):
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		text, err := fs.ReadFile(tree, file)
		for _, page := range namedPage.FindAllString(string(text), -1) {
			assert.True(t, resolves(tree, page), "%s names %s", file, page)
		}
		return err
	}
	for _, dir := range []string{"cmd", "config", "internal", "plugins", "resources", "tests"} {
		require.NoError(t, fs.WalkDir(tree, dir, check))
	}
}

func TestTheLinkCheckKnowsGoodFromBad(t *testing.T) {
	tree := fstest.MapFS{"guide/a.md": {Data: []byte("# Drop a sender's `repeats`\n```sh\n# A comment\n```\n[x](#y) [x](../b.md) [x](https://example.com)\n")}}
	assert.Equal(t, []string{"guide/a.md#y", "b.md"}, linksOf(tree, "guide/a.md"))
	for target, good := range map[string]bool{
		"guide":                             true,
		"guide/a.md#drop-a-senders-repeats": true,
		"guide/a.md#a-comment":              false,
		"b.md":                              false,
	} {
		assert.Equal(t, good, resolves(tree, target), target)
	}
}
