package jvm

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "compile the helper, and write helper.zip")

const (
	// compiler is the javac whose bytes are embedded. Another may compile the same source differently.
	compiler = "javac 17."
	staleFix = "helper.zip is stale: run go generate in internal/transport/jvm, with JDK 17"
)

func sourceHash(t *testing.T) string {
	sources, err := readFiles(os.DirFS("java"))
	require.NoError(t, err)
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(sources)) {
		fmt.Fprintf(hash, "%s\x00%s\x00", path, bytes.ReplaceAll(sources[path], []byte("\r\n"), []byte("\n")))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func TestTheEmbeddedHelperWasBuiltFromThisSource(t *testing.T) {
	archive, err := zip.NewReader(bytes.NewReader(helperArchive), int64(len(helperArchive)))
	require.NoError(t, err)
	assert.Equal(t, archive.Comment, sourceHash(t), staleFix)
}

func TestTheEmbeddedHelperIsWhatItsSourceCompilesTo(t *testing.T) {
	t.Parallel()
	needJDK(t)
	out := t.TempDir()
	compile(t, "java", out, "-Xlint:all,-options", "-Werror", "-g:source,lines")
	compiled, err := readFiles(os.DirFS(out))
	require.NoError(t, err)

	version, err := exec.Command("javac", "-version").Output()
	require.NoError(t, err)
	pinned := strings.HasPrefix(string(version), compiler)
	if *update {
		require.True(t, pinned, "the helper is built with JDK 17")
		writeArchive(t, compiled)
		return
	}
	embedded, err := embeddedClasses()
	require.NoError(t, err)
	require.ElementsMatch(t, slices.Collect(maps.Keys(compiled)), slices.Collect(maps.Keys(embedded)), staleFix)
	for name, class := range compiled {
		assert.True(t, !pinned || bytes.Equal(class, embedded[name]), "%s differs, so %s", name, staleFix)
	}
}

func TestOnlyTheCopyForJavaxNamesJavax(t *testing.T) {
	jar, err := helperJar()
	require.NoError(t, err)
	files, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	require.NoError(t, err)
	classes, err := readFiles(files)
	require.NoError(t, err)
	require.Contains(t, classes, "benthosjms/jakarta/jms/JmsClient.class")
	for name, class := range classes {
		const java8 = 52
		assert.EqualValues(t, java8, class[7], name)
		assert.Equal(t, strings.Contains(name, javaxPackage), bytes.Contains(class, []byte(javaxPackage)), name)
		for _, deserializes := range []string{"ObjectInputStream", "getBody\x01", "()Ljava/io/Serializable;"} {
			assert.NotContains(t, string(class), deserializes, name)
		}
	}
}

func writeArchive(t *testing.T, classes map[string][]byte) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(classes)) {
		entry, err := w.Create(name)
		require.NoError(t, err)
		_, err = entry.Write(classes[name])
		require.NoError(t, err)
	}
	require.NoError(t, w.SetComment(sourceHash(t)))
	require.NoError(t, w.Close())
	require.NoError(t, os.WriteFile("helper.zip", archive.Bytes(), 0o644))
}

// needJDK skips a test on a machine that cannot compile Java, but never in CI.
func needJDK(t *testing.T) {
	for _, tool := range []string{"javac", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") == "" {
			t.Skipf("%s is missing", tool)
		}
	}
}

// fetchAPI gives the jar of JMS 2.0, which Maven fetches once.
var fetchAPI = sync.OnceValues(func() (string, error) {
	jar, err := filepath.Abs("../../../.cache/javax.jms-api-2.0.1.jar")
	if _, missing := os.Stat(jar); missing != nil {
		fetch := exec.Command("mvn", "-B", "-q", "dependency:copy", "-Dartifact=javax.jms:javax.jms-api:2.0.1", "-DoutputDirectory="+filepath.Dir(jar))
		if said, err := fetch.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, said)
		}
	}
	return jar, err
})

// compile builds the Java under one directory into another, for Java 8.
func compile(t *testing.T, from, to string, flags ...string) {
	api, err := fetchAPI()
	require.NoError(t, err)
	sources, err := readFiles(os.DirFS(from))
	require.NoError(t, err)
	args := append([]string{"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "--release", "8", "-encoding", "UTF-8", "-cp", api, "-d", to}, flags...)
	javac := exec.Command("javac", append(args, slices.Sorted(maps.Keys(sources))...)...)
	javac.Dir = from
	said, err := javac.CombinedOutput()
	require.NoError(t, err, "%s", said)
}
