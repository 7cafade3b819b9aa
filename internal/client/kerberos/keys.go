package kerberos

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/benthos-jms/benthos-jms/internal/client/lease"
)

// ciphers are the kinds of key that we use, with the most common first. The older ones are weak, and have another form
// of GSSAPI token, which franz-go cannot read.
func ciphers() []int32 {
	return []int32{
		etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
	}
}

// user is a principal, with its password or else its keys.
type user struct {
	name     types.PrincipalName
	realm    string
	password string
	keys     map[int32][]byte
}

func (u user) String() string { return u.name.PrincipalNameString() + "@" + u.realm }

// ciphers gives those for which the user has a key.
func (u user) ciphers() []int32 {
	return slices.DeleteFunc(ciphers(), func(cipher int32) bool { return u.password == "" && u.keys[cipher] == nil })
}

// key gives the user's key of one kind. The hints are the KDC's, and have the salt of a password.
func (u user) key(cipher int32, hints types.PADataSequence) (key types.EncryptionKey, err error) {
	switch {
	case !slices.Contains(u.ciphers(), cipher):
		err = lease.Denied{Err: fmt.Errorf("the KDC wants a key of %s of type %d, which the keytab lacks: export it again", u, cipher)}
	case u.password == "":
		key = types.EncryptionKey{KeyType: cipher, KeyValue: u.keys[cipher]}
	default:
		key, _, err = crypto.GetKeyFromPassword(u.password, u.name, u.realm, cipher, hints)
	}
	return key, err
}

// readKeytab takes the user's latest keys. Older ones stay in a keytab after a rotation.
func (u *user) readKeytab(path string) error {
	content, err := readFile(path)
	if err != nil {
		return err
	}
	table := keytab.New()
	// gokrb5's error would quote the keys.
	if guarded(func() error { return table.Unmarshal(content) }) != nil {
		return errors.New("the file is not a keytab, or is damaged: it must be binary, and not Base64")
	}
	var others []string
	var latest uint32
	u.keys = map[int32][]byte{}
	for _, entry := range table.Entries {
		if entry.Principal.String() != u.String() {
			others = append(others, entry.Principal.String())
			continue
		}
		if entry.KVNO > latest {
			latest = entry.KVNO
			clear(u.keys)
		}
		if entry.KVNO == latest {
			u.keys[entry.Key.KeyType] = entry.Key.KeyValue
		}
	}
	switch {
	case len(u.keys) == 0:
		return fmt.Errorf("it has no key of %s, and only those of %q", u, slices.Compact(slices.Sorted(slices.Values(others))))
	case len(u.ciphers()) == 0:
		return fmt.Errorf("it has no AES key of %s: export one, since RC4 and DES are not supported", u)
	}
	return nil
}

var errMalformed = errors.New("it is malformed")

// guarded runs gokrb5 on bytes from outside. That trusts the lengths and lists in them, and panics on some that are wrong.
func guarded(parse func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	return parse()
}
