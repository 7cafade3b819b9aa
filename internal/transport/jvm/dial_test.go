package jvm

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func inDirectory(factory string) *transport.JavaJNDI {
	return &transport.JavaJNDI{Factory: factory, Environment: map[string]string{"java.naming.factory.initial": "fake.Directory"}}
}

func TestBadInputNamesTheKeyAndTheFixButNeverTheValue(t *testing.T) {
	t.Parallel()
	const value = "s3cret"
	set := func(key, text string) func(*transport.Java) {
		return func(j *transport.Java) { j.Setters = []transport.Setting{{Key: key, Value: text}} }
	}
	for name, c := range map[string]struct {
		spoil func(*transport.Java)
		want  string
	}{
		"no java":     {func(j *transport.Java) { j.Command = value }, `java\.command .*give the path`},
		"bad option":  {func(j *transport.Java) { j.Options = []string{"-Xnonsense"} }, `Unrecognized option.*check java\.options`},
		"no jar":      {func(j *transport.Java) { j.Classpath = append(j.Classpath, value+"/*.jar") }, `entry 3 of java\.classpath .*put the vendor's jars`},
		"no API":      {func(j *transport.Java) { j.Classpath = j.Classpath[:1] }, `javax/jms/ConnectionFactory.*add the jar .*java\.classpath`},
		"no class":    {func(j *transport.Java) { j.FactoryClass = value }, `java\.connection_factory_class .*add the vendor's jar`},
		"no factory":  {func(j *transport.Java) { j.FactoryClass = "fake.Directory" }, `java\.connection_factory_class is not a ConnectionFactory`},
		"no setter":   {set("prot", value), `connection_factory_properties\.prot: .*check its spelling, or move it to java\.keyed_properties`},
		"no number":   {set("timeout", value), `connection_factory_properties\.timeout: .*convert to Long`},
		"no boolean":  {set("ssl", value), `connection_factory_properties\.ssl: .*convert to Boolean`},
		"refused":     {set("cipher", "s3"), `connection_factory_properties\.cipher: .*there is no cipher '\*\*\*'`},
		"no library":  {set("faults", "connect:bindings"), `mqjbnd.*set transportType to 1`},
		"lossy":       {set("faults", "preAck"), `preAcknowledge set, which would lose messages: remove it`},
		"unbound":     {func(j *transport.Java) { j.JNDI = inDirectory(value) }, `jndi block is not bound`},
		"a reference": {func(j *transport.Java) { j.JNDI = inDirectory("bare") }, `add the jar that has vendor\.FactoryFactory.*factoriesFilter`},
		"no context": {func(j *transport.Java) {
			j.JNDI = &transport.JavaJNDI{Factory: "factory", Environment: map[string]string{"java.naming.factory.initial": value}}
		}, `java\.naming\.factory\.initial .*add its jar`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts, _ := fakeOptions(t, "")
			c.spoil(opts.Java)
			_, err := Dial(patient(t), opts)
			require.ErrorIs(t, err, transport.ErrJavaSetup)
			assert.Regexp(t, c.want, err)
			assert.NotContains(t, err.Error(), "s3")
			assert.NotContains(t, err.Error(), "\n")
		})
	}
}

func TestWithNoJavaTheErrorSaysWhereItLooked(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for home, want := range map[string]string{"": "no java on the PATH", t.TempDir(): "JAVA_HOME has no bin/java"} {
		t.Setenv("JAVA_HOME", home)
		_, err := Dial(patient(t), transport.Options{Java: &transport.Java{}})
		assert.ErrorContains(t, err, want)
	}
}

func TestSettersAreChosenByNameAndByTheTypeInTheConfig(t *testing.T) {
	t.Parallel()
	opts, out := fakeOptions(t, "")
	opts.Java.FactoryClass, opts.Java.JNDI = "", inDirectory("factory")
	opts.Java.Setters = []transport.Setting{
		{Key: "PORT", Value: "1414", Kind: transport.IntegerSetting}, {Key: "port", Value: "1414"},
		{Key: "timeout", Value: "5", Kind: transport.IntegerSetting}, {Key: "retries", Value: "3"},
		{Key: "ssl", Value: "TRUE"}, {Key: "table", Value: "file:///my tables/ccdt.json"},
	}
	opts.Java.Keyed = []transport.Setting{
		{Key: "a", Value: "7", Kind: transport.IntegerSetting}, {Key: "b", Value: "7"}, {Key: "c", Value: "true", Kind: transport.BooleanSetting},
	}
	_, err := subscribe(t, opts, message.Destination{Name: "prices", Lookup: true})
	assert.ErrorContains(t, err, "write topic://jndi:NAME")
	out.await(t, "set int\nset String\nset long\nset Integer\nset Boolean\nset URL\nset keyed int\nset keyed String\nset keyed boolean\n")
}

func TestAnErrorHasAllItsCausesAndNoSecret(t *testing.T) {
	t.Parallel()
	opts, out := fakeOptions(t, "connect:refuse")
	opts.Username, opts.Password, opts.Java.SystemProperties = "app", "pä55", map[string]string{"store.password": "k3"}
	opts.Java.Options = []string{"-Dfile.encoding=UTF-8"}
	_, err := Dial(patient(t), opts)
	require.EqualError(t, err, "JMSException: cannot connect as *** (WMQ0018); caused by Exception: reason 2538; caused by ConnectException: Connection refused")
	assert.NotErrorIs(t, err, transport.ErrJavaSetup)
	out.await(t, "logging in with *** and ***")
}

func TestAPasswordWithinAURLIsBlankedOnItsOwn(t *testing.T) {
	s := secretsOf(transport.Options{Java: &transport.Java{Setters: []transport.Setting{
		{Key: "brokerURL", Value: "failover:(amqp://app:one%21@host?transport.keyStorePassword=two&x=1)"}, {Key: "port", Value: "2538"},
	}}})
	assert.Equal(t, "*** *** *** host 2538", s.scrub("one%21 one! two host 2538"))
}

func TestTheUsersOptionsReplaceOurs(t *testing.T) {
	needJDK(t)
	// A JVM would refuse each of these beside our default.
	for theirs, ours := range map[string]string{"-XX:+UseG1GC": "-XX:+UseSerialGC", "-XX:+TieredCompilation": "-XX:CICompilerCount=1"} {
		_, args, err := commandLine(&transport.Java{}, "helper.jar")
		require.NoError(t, err)
		assert.Contains(t, args, ours)

		_, args, err = commandLine(&transport.Java{Options: []string{theirs, "-Xms1g"}}, "helper.jar")
		require.NoError(t, err)
		assert.NotContains(t, args, ours)
		assert.Regexp(t, `-Xms26m .* -Xms1g`, strings.Join(args, " "))
	}
}

func TestAStrangerOnThePortIsNotTakenForTheChild(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	require.NoError(t, err)
	for _, says := range []string{"", "wrong", "token!"} {
		caller, err := net.Dial("tcp4", listener.Addr().String())
		require.NoError(t, err)
		defer caller.Close()
		_, err = io.WriteString(caller, says)
		require.NoError(t, err)
	}
	link := acceptChild(listener, []byte("token"), nil)
	defer link.Close()
	next := make([]byte, 1)
	_, err = link.Read(next)
	require.NoError(t, err)
	assert.Equal(t, "!", string(next))
}

func TestANameReachesTheClientAsItWasWritten(t *testing.T) {
	const ibm, artemis = "com.ibm.mq.jms.MQConnectionMetaData", "org.apache.activemq.artemis.jms.client.ActiveMQConnectionMetaData"
	for _, c := range []struct{ class, written, want string }{
		{ibm, "DEV.QUEUE.1", "DEV.QUEUE.1"},
		{ibm, "queue:///Q?targetClient=1", "queue:///Q?targetClient=1"},
		{ibm, "queue://QM2/Q", "queue://QM2/Q"},
		{ibm, "Q?targetClient=1", "queue:///Q?targetClient=1"},
		{ibm, "topic://dev/prices", "topic://dev/prices"},
		{"unknown", "queue:///Q?targetClient=1", "queue:///Q?targetClient=1"},
		{"unknown", "queue://a/b", "a/b"},
		{artemis, "/a?b=1", "/a?b=1"},
	} {
		d, err := message.ParseDestination(c.written)
		require.NoError(t, err)
		conn, r := &conn{broker: transport.Broker{Provider: provider.DetectJava(c.class)}}, &request{}
		conn.writeDestination(r, d)
		assert.Equal(t, c.want, (&fields{rest: r.buf[1:]}).string())
		if c.class == ibm && c.written == c.want {
			assert.Equal(t, d, conn.readDestination(&fields{rest: r.buf}))
		}
	}
}

func TestAPrefetchIsBoundedUnlessAnAdministratorHasDecided(t *testing.T) {
	t.Parallel()
	for administered, want := range map[string]string{"untouched": "16", "chosen": "200", "read-only": "null"} {
		opts, out := fakeOptions(t, "")
		opts.Java.FactoryClass = "com.solacesystems.Windowed"
		opts.Java.Setters = []transport.Setting{{Key: "administered", Value: administered}}
		c, err := Dial(patient(t), opts)
		require.NoError(t, err, administered)
		out.await(t, "the window is "+want)
		transport.CloseWithTimeout(t.Context(), c, nil)
	}
}
