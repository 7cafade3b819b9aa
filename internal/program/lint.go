package program

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// Lint prints what the shape of each config shows, in the form of Benthos's own lints, and reports
// whether none of that is an error. It passes over a file that cannot be read, which Benthos reports.
func Lint(w io.Writer, targets []string, options shape.Options) (ok bool) {
	ok = true
	for _, file := range lintTargets(append(targets, options.ResourceFiles...)) {
		for _, document := range documentsIn(file) {
			config := options.Config(document)
			for _, input := range shape.UnnamedSubscriptions(config) {
				fmt.Fprintf(w, "%s(%d,1) a topic needs subscription.name, or a label on the input to take it from\n", file, input.Line)
				ok = false
			}
			for _, finding := range shape.Of(config).Findings {
				grade := "warning: "
				if finding.Refused() {
					grade, ok = "", false
				}
				fmt.Fprintf(w, "%s(%d,1) %s%s\n", file, finding.At.Line, grade, finding)
			}
		}
	}
	return ok
}

// lintTargets expands globs and `dir/...` as Benthos does. Its exported function for that always fails.
func lintTargets(patterns []string) (files []string) {
	for _, pattern := range patterns {
		dir, recursive := strings.CutSuffix(pattern, "...")
		if !recursive {
			matches, _ := service.Globs(service.OSFS(), pattern)
			files = append(files, matches...)
			continue
		}
		_ = filepath.WalkDir(filepath.Clean(dir), func(file string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(file, "yaml") || strings.HasSuffix(file, "yml") {
				files = append(files, file)
			}
			return err
		})
	}
	return files
}

var yamlFence = regexp.MustCompile("(?s)```yaml(.*?)```")

// documentsIn returns a file's config, or each of the configs on a Markdown page.
func documentsIn(file string) (documents []*yaml.Node) {
	if !shape.Rereadable(file) {
		return nil
	}
	content, err := os.ReadFile(file)
	text := string(content)
	if err != nil || strings.HasPrefix(text, "# BENTHOS LINT DISABLE") {
		return nil
	}
	spans := [][]int{{0, len(text), 0, len(text)}}
	if filepath.Ext(file) == ".md" {
		spans = yamlFence.FindAllStringSubmatchIndex(text, -1)
	}
	for _, span := range spans {
		linesAbove := strings.Repeat("\n", strings.Count(text[:span[2]], "\n"))
		if document, err := shape.Parse(linesAbove + text[span[2]:span[3]]); err == nil {
			documents = append(documents, document)
		}
	}
	return documents
}
