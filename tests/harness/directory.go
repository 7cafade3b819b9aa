package harness

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Directory holds OpenMQ's connection factory and some destinations for Java's JNDI. Directory.java lists the names.
type Directory struct {
	// Bindings and LDAP are the jndi.properties of the two contexts, as YAML on one line.
	Bindings, LDAP string
	// Prefix and an underscore come before a JNDI name to make the destination's own.
	Prefix string
}

// NewDirectory writes a .bindings file and starts an LDAP server, which last as long as the test.
func NewDirectory(t testing.TB, openMQ Provider) Directory {
	t.Helper()
	dir, addr, prefix := t.TempDir(), FreeAddr(t), Name(t)
	_, port, _ := net.SplitHostPort(addr)
	server, err := startChild(javaCommand(kinds[OpenMQ].project, "Directory", dir, port, openMQ.Addr(), prefix), filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(server.kill)
	require.NoError(t, server.waitOutput(server.output, "ready\n", 1, longTimeout), "%s", server.output())
	const context = `{ java.naming.factory.initial: %s, java.naming.provider.url: %q%s }`
	return Directory{
		Bindings: fmt.Sprintf(context, "com.sun.jndi.fscontext.RefFSContextFactory", "file://"+dir, ""),
		LDAP: fmt.Sprintf(context, "com.sun.jndi.ldap.LdapCtxFactory", "ldap://"+addr+"/dc=jms",
			", java.naming.security.principal: cn=app, java.naming.security.credentials: ldap-secret"),
		Prefix: prefix,
	}
}

// LibDir returns a directory with links to the jars, like the ./lib of a user.
func LibDir(t testing.TB, jars []string) string {
	t.Helper()
	dir := t.TempDir()
	for _, jar := range jars {
		require.NoError(t, os.Symlink(jar, filepath.Join(dir, filepath.Base(jar))))
	}
	return dir
}
