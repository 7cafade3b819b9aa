package jvm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// defaultOptions keep the child small. The heap starts at what a relay needs, and grows for large messages. The last of two
// options wins, so the user's can undo these.
var defaultOptions = []string{"-Xms26m", "-XX:NewSize=14m", "-XX:SurvivorRatio=3", "-XX:-UsePerfData", "-XX:+ExitOnOutOfMemoryError"}

// defaultEnvironment keeps glibc from giving each thread a heap of its own. The user's environment wins over it.
var defaultEnvironment = []string{"MALLOC_ARENA_MAX=1"}

// choices are the defaults with which a JVM may refuse to start if the user has chosen otherwise. Each applies only if
// no option of the user's is on its subject.
var choices = []struct {
	subject *regexp.Regexp
	options []string
}{
	{regexp.MustCompile(`-XX:\+Use\w+GC\b`), []string{"-XX:+UseSerialGC"}},
	// The optimizing compiler saves a third of the CPU. Alone, on one thread and with little inlining, it takes almost no
	// more memory than the quick one does, where at its own defaults it takes 30 MiB more.
	{
		regexp.MustCompile(`-XX:[+-]?(Tiered|CICompilerCount|CompilationMode)`),
		[]string{"-XX:-TieredCompilation", "-XX:CICompilerCount=1", "-XX:MaxInlineLevel=3", "-XX:FreqInlineSize=100"},
	},
}

func setupError(format string, args ...any) error {
	return fmt.Errorf("%w: "+format, append([]any{transport.ErrJavaSetup}, args...)...)
}

// commandLine gives the program and its arguments. They hold nothing from the config but its options and paths.
func commandLine(java *transport.Java, helper string) (program string, args []string, err error) {
	if program, err = findJava(java.Command); err != nil {
		return "", nil, err
	}
	classpath, err := expandClasspath(java.Classpath)
	if err != nil {
		return "", nil, err
	}
	args = slices.Clone(defaultOptions)
	chosen := append([]string{os.Getenv("JAVA_TOOL_OPTIONS"), os.Getenv("JDK_JAVA_OPTIONS"), os.Getenv("_JAVA_OPTIONS")}, java.Options...)
	for _, choice := range choices {
		if !slices.ContainsFunc(chosen, choice.subject.MatchString) {
			args = append(args, choice.options...)
		}
	}
	joined := strings.Join(append([]string{helper}, classpath...), string(filepath.ListSeparator))
	return program, slices.Concat(args, java.Options, []string{"-cp", joined, mainClass}), nil
}

// FindFiles reports a java program or a jar that is missing, without starting a JVM.
func FindFiles(java *transport.Java) error {
	_, _, err := commandLine(java, "")
	return err
}

func findJava(command string) (string, error) {
	problem := "java.command names no program that can be run: give the path of a java of version 8 or later"
	switch home := os.Getenv("JAVA_HOME"); {
	case command != "":
	case home != "":
		command, problem = filepath.Join(home, "bin", "java"), "JAVA_HOME has no bin/java: correct it, or set java.command"
	default:
		command, problem = "java", "there is no java on the PATH: install Java 8 or later, or set JAVA_HOME or java.command"
	}
	program, err := exec.LookPath(command)
	if err != nil {
		return "", setupError("%s", problem)
	}
	return program, nil
}

// expandClasspath fails on an entry that finds nothing, which Java would pass over in silence.
func expandClasspath(entries []string) (paths []string, err error) {
	for i, entry := range entries {
		matches := []string{entry} // A name may have brackets without being a pattern.
		if _, err := os.Stat(entry); err != nil {
			matches, _ = filepath.Glob(entry) // A malformed pattern matches nothing.
		}
		if len(matches) == 0 {
			return nil, setupError("entry %d of java.classpath matches no file: put the vendor's jars there, "+
				"or correct the path, which starts from the working directory", i+1)
		}
		for _, match := range matches {
			paths = append(append(paths, match), jarsIn(match)...)
		}
	}
	return paths, nil
}

// jarsIn gives nothing for a path that is not a directory.
func jarsIn(path string) (jars []string) {
	files, _ := os.ReadDir(path)
	for _, file := range files {
		if strings.EqualFold(filepath.Ext(file.Name()), ".jar") {
			jars = append(jars, filepath.Join(path, file.Name()))
		}
	}
	return jars
}
