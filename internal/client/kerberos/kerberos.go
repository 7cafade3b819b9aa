// Package kerberos logs in to Kafka by GSSAPI. Its errors hold no password, key or ticket.
//
// gokrb5 has the messages and the ciphers, and franz-go has the exchange with a broker. This package asks the KDC itself,
// because gokrb5's client cannot be cancelled, waits 10 s for each KDC that is silent, and renews its tickets in a
// goroutine that races with its closing.
package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/twmb/franz-go/pkg/sasl"
	gssapi "github.com/twmb/franz-go/pkg/sasl/kerberos"

	"github.com/benthos-jms/benthos-jms/internal/client/lease"
)

// Config says who logs in to what. The files are read again for each ticket, so that they can be rotated.
type Config struct {
	// Principal is NAME or NAME@REALM.
	Principal string
	// Password is empty if there is a KeytabFile.
	Password, KeytabFile string
	// ConfigFile is a krb5.conf, or a list of them.
	ConfigFile string
	Service    string
	// Timeout bounds each wait for a ticket.
	Timeout time.Duration
}

// Login is a sasl.Mechanism. It is safe for concurrent use, and has nothing to close.
type Login struct {
	config Config

	mu      sync.Mutex
	tickets map[string]*lease.Lease[ticket] // These are by host.
}

// New fails unless the files can be used. It asks the KDC nothing yet.
func New(config Config) (*Login, error) {
	c, u, err := config.load()
	if err == nil {
		_, err = c.kdcs(u.realm)
	}
	return &Login{config: config, tickets: map[string]*lease.Lease[ticket]{}}, err
}

func (c Config) load() (conf, user, error) {
	conf, err := readConf(c.ConfigFile)
	if err != nil {
		return nil, user{}, fmt.Errorf("config_file: %w", err)
	}
	name, realm, _ := strings.Cut(c.Principal, "@")
	u := user{
		name:  types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, name),
		realm: cmp.Or(realm, conf.first("libdefaults default_realm")), password: c.Password,
	}
	if u.realm == "" {
		return nil, u, errors.New("krb5.conf has no default_realm: write username as NAME@REALM")
	}
	if c.KeytabFile != "" {
		if err := u.readKeytab(c.KeytabFile); err != nil {
			return nil, u, fmt.Errorf("keytab_file: %w", err)
		}
	}
	return conf, u, nil
}

// Name implements sasl.Mechanism.
func (*Login) Name() string { return "GSSAPI" }

// Authenticate implements sasl.Mechanism.
func (l *Login) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host := hostOf(address)
	t, err := l.ticketsOf(host).Get(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the KDC did not answer in time")
	}
	if err != nil {
		return nil, nil, err
	}
	holder, err := holderOf(t)
	if err != nil {
		return nil, nil, err
	}
	return gssapi.Auth{Client: holder, Service: l.config.Service}.AsMechanism().Authenticate(ctx, host)
}

// Refused says that a broker has refused its ticket, as it does once its own key has been replaced.
func (l *Login) Refused(address string) {
	l.ticketsOf(hostOf(address)).Refused(func(ticket) bool { return true })
}

// hostOf gives a host as it stands in a principal. It asks no DNS, whose answer could name an impostor.
func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

func (l *Login) ticketsOf(host string) *lease.Lease[ticket] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tickets[host] == nil {
		l.tickets[host] = lease.New(l.config.Timeout, func(ctx context.Context) (t ticket, _ time.Duration, err error) {
			err = guarded(func() (err error) {
				t, err = l.fetch(ctx, host)
				return err
			})
			if errors.Is(err, errMalformed) {
				err = errAnswer
			}
			return t, t.life(), err
		})
	}
	return l.tickets[host]
}

// fetch logs in afresh, since a ticket that is traded for an old one would expire with it.
func (l *Login) fetch(ctx context.Context, host string) (ticket, error) {
	c, u, err := l.config.load()
	if err != nil {
		return ticket{}, err
	}
	granting, err := guardOf(l.config.ConfigFile, u).admit(ctx, func() (ticket, error) { return c.logIn(ctx, u) })
	if errors.Is(err, errWrongKey) {
		err = fmt.Errorf("the KDC refuses %s: %w", u, err)
	}
	if err != nil {
		return ticket{}, err
	}
	return c.serviceTicket(ctx, granting, l.config.Service, host)
}

// holderOf gives a client of gokrb5 that has the ticket, takes it for valid, and knows of no KDC.
func holderOf(t ticket) (*client.Client, error) {
	encoded, err := t.Ticket.Marshal()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	held := &credentials.Credential{Ticket: encoded, Key: t.DecryptedEncPart.Key, AuthTime: now, EndTime: now.Add(time.Hour)}
	// gokrb5 wants to find a ticket that grants tickets, though it will not use that.
	held.Server.PrincipalName = types.PrincipalName{NameString: []string{"krbtgt", t.CRealm}}
	cache := &credentials.CCache{Credentials: []*credentials.Credential{held}}
	cache.DefaultPrincipal.Realm, cache.DefaultPrincipal.PrincipalName = t.CRealm, t.CName
	return client.NewFromCCache(cache, new(config.Config))
}
