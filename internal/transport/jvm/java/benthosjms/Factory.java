package benthosjms;

import java.util.Arrays;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import javax.naming.Context;
import javax.naming.InitialContext;
import javax.naming.NameNotFoundException;
import javax.naming.NamingException;
import javax.naming.NoInitialContextException;
import javax.naming.Reference;

/** The vendor's connection factory, made from its class or found in JNDI, and the context in which to find destinations. */
public final class Factory {
    private static final String CLASS_KEY = "java.connection_factory_class";
    private static final String JNDI_KEY = "the connection factory of the jndi block";

    /** A ConnectionFactory of the package that api names. */
    public final Object instance;
    final String api;

    /** This is null where the factory was made from its class. */
    private final Map<String, Object> environment;
    /** A context is for one thread, and WebLogic ties its login to the thread that made it. */
    private final ThreadLocal<Context> contexts = new ThreadLocal<>();

    Factory(Request request) throws NamingException {
        boolean inJndi = request.flag();
        String name = request.string();
        environment = inJndi ? request.stringMap() : null;
        instance = inJndi ? lookup(name, JNDI_KEY) : construct(name);
        api = apiOf(instance, inJndi ? JNDI_KEY : CLASS_KEY);
        Setters setters = new Setters(instance);
        request.stringMap().forEach(setters::set);
        request.stringMap().forEach(setters::setKeyed);
        while (request.hasItem()) {
            String flag = (String) request.value();
            if (Boolean.TRUE.equals(setters.get("is" + flag))) {
                throw new Mistake("the factory has " + flag + " set, which would lose messages: remove it from the URL and the properties");
            }
        }
        while (request.flag()) {
            boundPrefetch(setters, request);
        }
    }

    /** Lowers one property, if this is the client that has it, and it still has its stock value. */
    private void boundPrefetch(Setters setters, Request request) {
        boolean applies = instance.getClass().getName().startsWith(request.string());
        String name = request.string();
        boolean keyed = request.flag();
        String stock = request.string();
        int bound = request.int32();
        if (!applies || !stock.equals(Objects.toString(keyed ? setters.get("getProperty", name) : setters.read(name), ""))) {
            return;
        }
        List<Object> setting = Arrays.asList(String.valueOf(bound), bound);
        try {
            if (keyed) {
                setters.setKeyed(name, setting);
            } else {
                setters.set(name, setting);
            }
        } catch (Mistake e) {
            // The user has made none: an administrator may bind a factory as read-only.
            System.err.println("The factory keeps its stock " + name + ", since it would not take another.");
        }
    }

    private static Object construct(String name) {
        try {
            return Class.forName(name).getConstructor().newInstance();
        } catch (ClassNotFoundException e) {
            throw new Mistake(CLASS_KEY + " names a class that is in none of the jars: check its spelling, and add the vendor's jar to java.classpath");
        } catch (NoSuchMethodException | InstantiationException | IllegalAccessException e) {
            throw new Mistake(CLASS_KEY + " names a class that cannot be made without arguments: name the vendor's concrete factory, or use the jndi block");
        } catch (ReflectiveOperationException e) {
            throw new Mistake(CLASS_KEY + " names a class whose constructor failed", e);
        }
    }

    /** Both APIs may be on the classpath, so only the factory can say which one is meant. */
    private static String apiOf(Object instance, String key) {
        for (String api : new String[] {"jakarta.jms", "javax.jms"}) {
            try {
                if (Class.forName(api + ".ConnectionFactory").isInstance(instance)) {
                    return api;
                }
            } catch (ClassNotFoundException | UnsupportedClassVersionError ignored) {
                // The factory has been loaded, so this is not its API.
            }
        }
        throw new Mistake(key + " is not a ConnectionFactory of javax.jms or jakarta.jms: name the vendor's connection factory");
    }

    /** Finds an object in JNDI. An error calls it by what. */
    public Object lookup(String name, String what) throws NamingException {
        if (environment == null) {
            throw new Mistake(what + " is a JNDI name, but there is no jndi block: add one in place of " + CLASS_KEY + ", or give the broker's own name");
        }
        Object found;
        try {
            if (contexts.get() == null) {
                contexts.set(new InitialContext(new Hashtable<>(environment)));
            }
            found = contexts.get().lookup(name);
        } catch (NoInitialContextException e) {
            throw new Mistake("the jndi block's java.naming.factory.initial is missing, or is in none of the jars: "
                + "check its spelling, and add its jar to java.classpath");
        } catch (NameNotFoundException e) {
            throw new Mistake(what + " is not bound in JNDI: check its name, and java.naming.provider.url");
        }
        if (found instanceof Reference) {
            throw new Mistake(what + " is only a Reference, which Java could not turn into an object: add the jar that has "
                + ((Reference) found).getFactoryClassName() + " to java.classpath, in the same API (javax or jakarta) as it was bound with. "
                + "With LDAP, also allow that class by jdk.jndi.ldap.object.factoriesFilter in java.system_properties");
        }
        return found;
    }
}
