package transport

import "errors"

// ErrJavaSetup marks a mistake in how Java or the vendor's client is set up, which no retry can mend.
var ErrJavaSetup = errors.New("the Java client cannot be set up")

// Java says how to start a child JVM, and how to get a vendor's connection factory there.
type Java struct {
	// Command is the java program. Empty means that of JAVA_HOME, or else that on the PATH.
	Command string
	Options []string
	// Classpath has files, directories and glob patterns.
	Classpath        []string
	SystemProperties map[string]string

	// Exactly one of FactoryClass and JNDI is set.
	FactoryClass string
	JNDI         *JavaJNDI
	// Setters and then Keyed are applied to the factory, each in order.
	Setters, Keyed []Setting

	// Log, if set, is given each line that the JVM prints, with our secrets blanked. A line may quote a message.
	Log func(line string)
}

// JavaJNDI names a connection factory in a context of Java's own JNDI, where destinations can be looked up too.
type JavaJNDI struct {
	Environment map[string]string
	Factory     string
}

// Setting is one property of a connection factory. Its value may be a secret.
type Setting struct {
	Key, Value string
	// Kind is how the value was written, which chooses among overloaded and keyed setters.
	Kind SettingKind
}

// SettingKind is the type that a setting has in the config.
type SettingKind uint8

// The kinds of setting.
const (
	StringSetting SettingKind = iota
	IntegerSetting
	FloatSetting
	BooleanSetting
)
