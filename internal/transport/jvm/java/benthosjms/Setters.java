package benthosjms;

import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URL;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;

/**
 * Sets the properties of a vendor's object by name. A setting is a list of two: its text, and a value of the type that it
 * had in the config. That type chooses among overloaded setters.
 */
public final class Setters {
    private static final List<Class<?>> TYPES = Arrays.asList(
        String.class, Object.class, Integer.class, Long.class, Short.class, Byte.class, Double.class, Float.class, Boolean.class,
        Character.class, URL.class, URI.class);

    private final Object target;

    public Setters(Object target) {
        this.target = target;
    }

    /** Calls setName(value), whatever the case of the name. For part.name, it calls getPart().setName(value). */
    public void set(String name, Object setting) {
        set("java.connection_factory_properties." + name, name, setting);
    }

    private void set(String key, String name, Object setting) {
        String[] path = name.split("\\.", 2);
        Object part = path.length == 2 ? get("get" + path[0]) : null;
        if (part != null) {
            new Setters(part).set(key, path[1], setting);
            return;
        }
        List<Method> setters = find(m -> m.getParameterCount() == 1 && m.getName().equalsIgnoreCase("set" + name));
        if (setters.isEmpty()) {
            String fix = keyedSetters().isEmpty() ? "check its spelling" : "check its spelling, or move it to java.keyed_properties";
            throw new Mistake(key + ": the factory has no setter of that name that takes text, a number, a boolean or a URL: " + fix);
        }
        callBest(key, setters, null, (List<?>) setting);
    }

    /** Calls setProperty(name, value), or else one such as setIntProperty(name, value). */
    void setKeyed(String name, Object setting) {
        String key = "java.keyed_properties." + name;
        List<Method> setters = keyedSetters();
        if (setters.isEmpty()) {
            throw new Mistake(key + ": the factory has no setProperty or set<Type>Property: move it to java.connection_factory_properties");
        }
        callBest(key, setters, name, (List<?>) setting);
    }

    /** Gives the value of a property, named as for set, or null. */
    Object read(String name) {
        String[] path = name.split("\\.", 2);
        Object value = get("get" + path[0]);
        return path.length == 1 || value == null ? value : new Setters(value).read(path[1]);
    }

    /** Calls a getter, or gives null where the target has none of that name that works. */
    Object get(String name, Object... arguments) {
        for (Method getter : target.getClass().getMethods()) {
            if (getter.getParameterCount() == arguments.length && getter.getName().equalsIgnoreCase(name)) {
                try {
                    return getter.invoke(target, arguments);
                } catch (ReflectiveOperationException e) {
                    return null;
                }
            }
        }
        return null;
    }

    private List<Method> keyedSetters() {
        return find(m -> m.getParameterCount() == 2 && m.getParameterTypes()[0] == String.class
            && m.getName().matches("set(|String|Int|Long|Short|Byte|Double|Float|Boolean|Object)Property"));
    }

    private List<Method> find(Predicate<Method> wanted) {
        List<Method> found = new ArrayList<>(Arrays.asList(target.getClass().getMethods()));
        found.removeIf(m -> !wanted.test(m) || !TYPES.contains(valueType(m)));
        return found;
    }

    /** Calls the first setter to whose type the text converts, starting with the type that the config had. */
    private void callBest(String key, List<Method> setters, String name, List<?> setting) {
        String text = (String) setting.get(0);
        Object typed = setting.get(1);
        setters.sort(Comparator.comparing((Method m) -> valueType(m) != typed.getClass())
            .thenComparing(m -> valueType(m) == String.class || valueType(m) == Object.class)
            .thenComparing(m -> TYPES.indexOf(valueType(m))).thenComparing(Method::getName));
        for (Method setter : setters) {
            Object value = valueType(setter) == Object.class ? typed : convert(text, valueType(setter));
            if (value == null) {
                continue;
            }
            try {
                setter.invoke(target, name == null ? new Object[] {value} : new Object[] {name, value});
                return;
            } catch (ReflectiveOperationException e) {
                throw new Mistake(key + ": the factory refused it, so see the vendor's manual for what it takes", e);
            }
        }
        throw new Mistake(key + ": the value does not convert to " + valueType(setters.get(0)).getSimpleName() + ": write it as one");
    }

    /** Gives the type of a setter's last parameter, boxed. */
    private static Class<?> valueType(Method setter) {
        return MethodType.methodType(setter.getParameterTypes()[setter.getParameterCount() - 1]).wrap().returnType();
    }

    /** Gives null for text that is no value of the type. The cause would quote the text. */
    private static Object convert(String text, Class<?> type) {
        try {
            switch (type.getSimpleName()) {
                case "Integer": return Integer.valueOf(text);
                case "Long": return Long.valueOf(text);
                case "Short": return Short.valueOf(text);
                case "Byte": return Byte.valueOf(text);
                case "Double": return Double.valueOf(text);
                case "Float": return Float.valueOf(text);
                case "Boolean": return text.matches("(?i)true|false") ? Boolean.valueOf(text) : null;
                case "Character": return text.length() == 1 ? Character.valueOf(text.charAt(0)) : null;
                case "URL": return URI.create(text.replace(" ", "%20")).toURL();
                case "URI": return URI.create(text);
                default: return text;
            }
        } catch (IllegalArgumentException | MalformedURLException e) {
            return null;
        }
    }
}
