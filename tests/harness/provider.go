package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ProviderName names a broker together with the vendor's client by which the code under test reaches it.
type ProviderName string

// The providers that tests of the java block can run.
const (
	OpenMQProvider   ProviderName = "openmq"
	Classic5Provider ProviderName = "classic5"
	ArtemisCore      ProviderName = "artemis_core"
	ArtemisQpid      ProviderName = "artemis_qpid"
)

// AllProviders lists every provider.
func AllProviders() []ProviderName {
	return []ProviderName{OpenMQProvider, Classic5Provider, ArtemisCore, ArtemisQpid}
}

// vendors says how a user would set up each provider's client.
var vendors = map[ProviderName]struct {
	kind   Kind
	client Client
	// jars matches the client's own jars among those of the broker's project.
	jars  string
	class string
	// The factory takes the broker's address in one setter or keyed property, in this format.
	key, format string
	keyed       bool
	// A chunk with a commit holds commit and ends with commitEnd, and one with its answer holds reply.
	commit, commitEnd, reply string
	// rollsBack is for a protocol whose rollback holds commit too. It is given the bytes after that.
	rollsBack func([]byte) bool
}{
	OpenMQProvider: {
		kind: OpenMQ, client: OpenMQClient, jars: `^(imq|jms)\.jar`,
		class: "com.sun.messaging.ConnectionFactory", key: "imqAddressList", format: "mqtcp://%s/jms", keyed: true,
		// A packet starts with a magic number, a version and its type.
		commit: "\x1b\xff\xe3\xc2\x01\x2d\x00\x2e", reply: "\x1b\xff\xe3\xc2\x01\x2d\x00\x2f",
	},
	Classic5Provider: {
		kind: Classic5, client: OpenWire, jars: `^(activemq-client|geronimo-|hawtbuf|slf4j-api)`,
		class: "org.apache.activemq.ActiveMQConnectionFactory", key: "brokerURL", format: "tcp://%s",
		// These are the types of commands. A transaction's ends with what to do, which is 2 for a commit.
		commit: "\x07", commitEnd: "\x02", reply: "\x1e",
	},
	ArtemisCore: {
		kind: Artemis, client: Core,
		jars:  `^(artemis-(jakarta-client|core-client|commons|selector)|netty-|jakarta\.jms-api|slf4j-api|jgroups|commons-(beanutils|collections|logging))`,
		class: "org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory", key: "brokerURL", format: "tcp://%s",
		// A packet starts with its length and its type.
		commit: "\x00\x00\x00\x11\x2b", reply: "\x00\x00\x00\x11\x15",
	},
	ArtemisQpid: {
		kind: Artemis, client: QpidJMS, jars: `^(qpid-jms-client|proton-j|netty-|jakarta\.jms-api|slf4j-api)`,
		class: "org.apache.qpid.jms.JmsConnectionFactory", key: "remoteURI", format: "amqp://%s",
		// These are the descriptors of discharge and of disposition.
		commit: "\x00\x53\x32", reply: "\x00\x53\x15", rollsBack: dischargeFails,
	},
}

// Provider is a broker that the code under test reaches through a vendor's client, in a child JVM.
type Provider struct {
	*Broker
	Name ProviderName

	via string // This is the address of a proxy, if there is one.
}

// SharedProvider returns the provider on the [Shared] broker of its kind.
func SharedProvider(t testing.TB, name ProviderName) Provider {
	t.Helper()
	return Provider{Broker: Shared(t, vendors[name].kind), Name: name}
}

// PrivateProvider returns the provider on a [Private] broker.
func PrivateProvider(t testing.TB, name ProviderName) Provider {
	t.Helper()
	return Provider{Broker: Private(t, vendors[name].kind), Name: name}
}

// EachProvider runs a subtest on each shared provider, or on those that are named.
func EachProvider(t *testing.T, test func(*testing.T, Provider), names ...ProviderName) {
	t.Helper()
	if len(names) == 0 {
		names = AllProviders()
	}
	for _, name := range names {
		t.Run(string(name), func(t *testing.T) { test(t, SharedProvider(t, name)) })
	}
}

// Java returns the judge, on the same client that the code under test uses.
func (p Provider) Java(t testing.TB) Java { return p.Broker.Java(t).Using(vendors[p.Name].client) }

// Addr returns the host and port to which the vendor's client connects.
func (p Provider) Addr() string {
	if p.via != "" {
		return p.via
	}
	return address(p.portFor(vendors[p.Name].client))
}

// At returns the provider with its client pointed at another address. The judge and the counters are not affected.
func (p Provider) At(addr string) Provider {
	p.via = addr
	return p
}

// Proxy starts a proxy to the broker, which lasts as long as the test. Give its Addr to [Provider.At].
func (p Provider) Proxy(t testing.TB) *Proxy {
	t.Helper()
	return newProxy(t, p.Addr(), "")
}

// IsCommit reports whether a chunk on its way to the broker holds a commit.
func (p Provider) IsCommit(chunk []byte) bool {
	v := vendors[p.Name]
	_, rest, found := bytes.Cut(chunk, []byte(v.commit))
	return found && bytes.HasSuffix(chunk, []byte(v.commitEnd)) && (v.rollsBack == nil || !v.rollsBack(rest))
}

// dischargeFails reads the fields of AMQP's discharge: a short list with its size, whose last byte is true for a rollback.
func dischargeFails(fields []byte) bool {
	const shortList, isTrue = 0xc0, 0x41
	return len(fields) > 1 && fields[0] == shortList && len(fields) > 1+int(fields[1]) && fields[1+int(fields[1])] == isTrue
}

// IsReply reports whether a chunk from the broker holds what may be the answer to a commit.
func (p Provider) IsReply(chunk []byte) bool {
	return bytes.Contains(chunk, []byte(vendors[p.Name].reply))
}

// Classpath returns the jars of the vendor's client, without the broker's.
func (p Provider) Classpath(t testing.TB) []string {
	t.Helper()
	return p.Kind.Jars(t, vendors[p.Name].jars)
}

// JVM returns the provider as transport.Options.Java takes it.
func (p Provider) JVM(t testing.TB) *transport.Java {
	t.Helper()
	v := vendors[p.Name]
	java := &transport.Java{Options: quickStart, Classpath: p.Classpath(t), FactoryClass: v.class}
	settings := []transport.Setting{{Key: v.key, Value: fmt.Sprintf(v.format, p.Addr())}}
	if v.keyed {
		java.Keyed = settings
	} else {
		java.Setters = settings
	}
	return java
}

// quickStart has the child leave out the compiler that pays only in a long run. A benchmark should clear it.
var quickStart = []string{"-XX:TieredStopAtLevel=1"}

// JavaBlock returns the fields of the provider's java block, for a test that changes them.
func (p Provider) JavaBlock(t testing.TB) map[string]any {
	t.Helper()
	v, field := vendors[p.Name], "connection_factory_properties"
	if v.keyed {
		field = "keyed_properties"
	}
	return map[string]any{
		"classpath": p.Classpath(t), "options": quickStart, "connection_factory_class": v.class,
		field: map[string]any{v.key: fmt.Sprintf(v.format, p.Addr())},
	}
}

// YAML returns the value of the provider's java field on one line, to follow "java: " at any indentation.
func (p Provider) YAML(t testing.TB) string {
	t.Helper()
	text, err := json.Marshal(p.JavaBlock(t))
	require.NoError(t, err)
	return string(text)
}

// classpaths holds a func() ([]byte, error) for each Maven project.
var classpaths sync.Map

// Jars returns those jars of the broker's Maven project whose file names match the pattern.
func (k Kind) Jars(t testing.TB, pattern string) []string {
	t.Helper()
	project := kinds[k].project
	once, _ := classpaths.LoadOrStore(project, sync.OnceValues(javaCommand(project, "--classpath").Output))
	all := filepath.SplitList(strings.TrimSpace(string(must(t, once.(func() ([]byte, error))))))
	wanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(all, func(jar string) bool { return !wanted.MatchString(filepath.Base(jar)) })
}

// javaCommand runs tests/brokers/java in one of the Maven projects beneath it, or with "" in the main one.
func javaCommand(project string, args ...string) *exec.Cmd {
	brokers := filepath.Join(Root(), "tests", "brokers")
	cmd := exec.Command(filepath.Join(brokers, "java"), args...)
	cmd.Env = append(cmd.Environ(), "JMS_TEST_JAVA_PROJECT="+filepath.Join(brokers, project))
	return cmd
}
