package transport

// Referral is another broker, as the connected one names it. Whether to go there is the dialer's decision.
type Referral struct {
	Host string
	Port int
	// Scheme is that of a URL, or empty for the scheme of this connection.
	Scheme string
	// VirtualHost is the host name to open there, if it is not Host.
	VirtualHost string
}

// Redirect is the error of a connection that the broker closed in order to send us elsewhere.
type Redirect struct{ To Referral }

func (*Redirect) Error() string { return "the broker redirected the connection" }

// Announcer is a Conn whose broker can name its backups.
type Announcer interface {
	// Backups lists the brokers that will take over from this one, as it announced them when the connection opened.
	Backups() []Referral
}
