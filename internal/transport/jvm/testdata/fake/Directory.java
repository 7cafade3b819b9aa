package fake;

import java.lang.reflect.Proxy;
import java.util.Hashtable;
import javax.jms.Topic;
import javax.naming.Context;
import javax.naming.NameNotFoundException;
import javax.naming.Reference;
import javax.naming.spi.InitialContextFactory;

/** A JNDI context with a few fixed names. */
public class Directory implements InitialContextFactory {
    @Override
    public Context getInitialContext(Hashtable<?, ?> environment) {
        return (Context) Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {Context.class}, (self, method, args) -> {
            switch ((String) args[0]) {
                case "factory": return new Factory();
                case "prices": return (Topic) () -> "prices";
                case "bare": return new Reference("vendor.Factory", "vendor.FactoryFactory", null);
                default: throw new NameNotFoundException((String) args[0]);
            }
        });
    }
}
