// Package oauth gets OAuth 2 access tokens by the client credentials flow, for any component that logs in with one.
// Its errors hold no secret, no token and nothing of a response's body.
package oauth

import (
	"net/http"
	"net/url"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/benthos-jms/benthos-jms/internal/client/lease"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// Name is the name of the field.
const Name = "oauth2"

const (
	fieldEnabled = "enabled"
	fieldKey     = "client_key"
	fieldSecret  = "client_secret"
	fieldURL     = "token_url"
	fieldScopes  = "scopes"
	fieldParams  = "endpoint_params"
	fieldTLS     = "tls"
)

// Field declares the field. It has secrets, so pass it through fields.ScrubbingNumbers.
func Field() *service.ConfigField {
	return service.NewObjectField(Name,
		service.NewBoolField(fieldEnabled).Description("Whether to log in with tokens from `token_url`.").Example(true).Default(false),
		service.NewStringField(fieldKey).Description("The client's id.").Example("orders-bridge").Default(""),
		service.NewStringField(fieldSecret).Description("The client's secret.").Example("${OAUTH_CLIENT_SECRET}").Default("").Secret(),
		service.NewStringField(fieldURL).Description("The token endpoint. Its redirects are not followed.").
			Example("https://login.example.com/oauth2/token").Default(""),
		service.NewStringListField(fieldScopes).Description("The scopes to ask for.").Example([]string{"kafka"}).Default([]any{}),
		service.NewAnyMapField(fieldParams).Description("More parameters for the request, each a string or a list of strings.").
			Example(map[string]any{"audience": []string{"kafka"}}).Default(map[string]any{}).Secret().Advanced(),
		// The endpoint is often another party's, so it must get neither the component's client certificate nor its trust.
		service.NewTLSToggledField(fieldTLS).
			Description("TLS settings for `token_url` alone, such as a private CA. Without them, `https://` trusts the system's CAs."),
	).Description("Gets tokens by OAuth 2's client credentials flow, and renews each before it expires.")
}

// Read validates the field, which must be directly under r.Conf. It gives nil unless that is enabled, and asks the
// endpoint nothing yet. timeout bounds each wait for a token.
func Read(r *fields.Reader, timeout time.Duration) *Source {
	if !r.Conf.Contains(Name) {
		return nil
	}
	own := &fields.Reader{Conf: r.Conf.Namespace(Name), Linting: r.Linting}
	source := read(own, timeout)
	r.Check(Name, own.Err)
	return source
}

func read(r *fields.Reader, timeout time.Duration) *Source {
	config := &clientcredentials.Config{
		ClientID: r.Text(fieldKey), ClientSecret: r.Text(fieldSecret), TokenURL: r.Text(fieldURL),
		Scopes: fields.Read(r, fieldScopes, r.Conf.FieldStringList), EndpointParams: readParams(r),
	}
	if !r.Flag(fieldEnabled) {
		r.Require(config.ClientID+config.ClientSecret+config.TokenURL == "", fieldEnabled, "must be true, or the other settings would be ignored")
		return nil
	}
	// The text is not quoted, since a URL may hold a password.
	endpoint, err := url.Parse(config.TokenURL)
	if err != nil {
		endpoint = new(url.URL)
	}
	r.AtStart().Require((endpoint.Scheme == "https" || endpoint.Scheme == "http") && endpoint.Hostname() != "" && endpoint.User == nil,
		fieldURL, "must be an https:// or http:// URL with no login in it")
	r.AtStart().Require(config.ClientID != "", fieldKey, "is required")
	r.Require(len(config.Scopes) == 0 || !config.EndpointParams.Has("scope"), fieldParams, "has a scope: move it to scopes")
	r.Require(endpoint.Scheme != "http" || !r.Flag(fieldTLS+".enabled"), fieldTLS, "would be ignored, since token_url starts with http://")

	tls := connection.ReadToggledTLS(r)
	if config.ClientSecret == "" {
		r.AtStart().Require(tls != nil && len(tls.Certificates) > 0 || config.EndpointParams.Has("client_assertion"),
			fieldSecret, "is required, unless the client proves itself with tls.client_certs or a client_assertion")
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	s := &Source{config: config, host: endpoint.Host, client: &http.Client{
		// Requests are rare, and without idle connections a Source has nothing to close.
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tls, DisableKeepAlives: true, TLSHandshakeTimeout: timeout},
		// A redirect could take the secret to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	s.tokens = lease.New(timeout, s.fetch)
	return s
}

func readParams(r *fields.Reader) url.Values {
	params := url.Values{}
	for name, param := range fields.Read(r, fieldParams, r.Conf.FieldAnyMap) {
		values, err := param.FieldStringList()
		if err != nil {
			values = make([]string, 1)
			values[0], err = param.FieldString()
		}
		r.Require(err == nil, fieldParams, "%s must be a string or a list of strings", name)
		params[name] = values
	}
	return params
}
