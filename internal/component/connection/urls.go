package connection

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

func readURLs(r *fields.Reader, urls []string) *jndi.Config {
	brokers := new(jndi.Config)
	for i, url := range urls {
		field, err := fmt.Sprintf("%s[%d]", fieldURLs, i), brokers.AddURL(url)
		// Lint judges only the scheme, since an unset variable may stand for the host, the port or an option.
		if errors.As(err, new(jndi.SchemeError)) {
			r.Check(field, err)
		} else {
			r.AtStart().Check(field, err)
		}
	}
	return brokers
}

// useBrokers takes the endpoints that a field gives, and fills in what the other fields left unset from their options.
func (c *Settings) useBrokers(r *fields.Reader, field string, brokers *jndi.Config, inheritsClientID bool) {
	if brokers.ClientID != "" && !inheritsClientID {
		brokers.ClientID, brokers.Ignored = "", append(brokers.Ignored, "clientID")
	}
	if len(brokers.Ignored) > 0 && !r.Linting {
		r.Conf.Resources().Logger().Infof("These options in %s have no effect here: %s", field, strings.Join(brokers.Ignored, ", "))
	}
	c.Referrals = dial.Referrals{AnyHost: brokers.Failover, IgnoreBackups: brokers.IgnoreBackups}
	for _, e := range brokers.Endpoints {
		endpoint := dial.Endpoint{
			Protocol: e.Protocol, Address: e.Address(), Secure: e.TLS, Upgrade: e.Upgrade,
			Username: e.Login.Username, Password: e.Login.Password,
		}
		c.Endpoints, c.Referrals.Hosts = append(c.Endpoints, endpoint), append(c.Referrals.Hosts, e.Host)
	}
	c.Options.ClientID = cmp.Or(c.Options.ClientID, brokers.ClientID)
	c.Options.VirtualHost = cmp.Or(c.Options.VirtualHost, brokers.VirtualHost)
	if brokers.VirtualHostIsPath {
		c.Options.Presumed = provider.OfURLWithPath
	}
}
