package benthosjms;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One frame from the parent, or one record within it. Each method reads the next field. */
public final class Request {
    private static final Op[] OPS = Op.values();
    private static final Type[] TYPES = Type.values();

    public final Op op;
    public final int lane;
    private final ByteBuffer fields;

    private Request(Op op, int lane, ByteBuffer fields) {
        this.op = op;
        this.lane = lane;
        this.fields = fields;
    }

    static Request read(DataInputStream in) throws IOException {
        byte[] frame = new byte[in.readInt()];
        in.readFully(frame);
        ByteBuffer fields = ByteBuffer.wrap(frame);
        return new Request(OPS[fields.get()], fields.get(), fields);
    }

    public boolean hasMore() {
        return fields.hasRemaining();
    }

    /** Takes the next record whole, so that a failure within it does not lose the place of those that follow. */
    public Request record() {
        int length = int32();
        return new Request(op, lane, ByteBuffer.wrap(fields.array(), skip(length), length));
    }

    /** Gives a second reader of the fields that are left. */
    public Request copy() {
        return new Request(op, lane, fields.duplicate());
    }

    public boolean flag() {
        return fields.get() != 0;
    }

    public int int8() {
        return fields.get();
    }

    public int int32() {
        return fields.getInt();
    }

    public long int64() {
        return fields.getLong();
    }

    public byte[] bytes() {
        byte[] bytes = new byte[int32()];
        fields.get(bytes);
        return bytes;
    }

    public String string() {
        int length = int32();
        return new String(fields.array(), skip(length), length, UTF_8);
    }

    /** Reads all that is left of a record as text. */
    public String restAsString() {
        return new String(fields.array(), fields.position(), fields.remaining(), UTF_8);
    }

    /** Reads all that is left of a record. */
    public byte[] rest() {
        return Arrays.copyOfRange(fields.array(), fields.position(), fields.limit());
    }

    /** Reads a string for which empty stands for null. */
    public String optional() {
        String text = string();
        return text.isEmpty() ? null : text;
    }

    /** Reports whether a list or a map has another item, and otherwise steps over its end. */
    public boolean hasItem() {
        if (TYPES[fields.get(fields.position())] != Type.END) {
            return true;
        }
        fields.get();
        return false;
    }

    /** Reads the entries of a map up to its end. */
    public Map<String, Object> stringMap() {
        Map<String, Object> map = new LinkedHashMap<>();
        while (hasItem()) {
            map.put((String) value(), value());
        }
        return map;
    }

    public Object value() {
        switch (TYPES[fields.get()]) {
            case BOOLEAN: return flag();
            case BYTE: return fields.get();
            case SHORT: return fields.getShort();
            case INT: return fields.getInt();
            case LONG: return fields.getLong();
            case FLOAT: return fields.getFloat();
            case DOUBLE: return fields.getDouble();
            case CHAR: return fields.getChar();
            case STRING: return string();
            case BYTES: return bytes();
            case LIST: return list();
            case MAP: return stringMap();
            default: return null;
        }
    }

    private List<Object> list() {
        List<Object> list = new ArrayList<>();
        while (hasItem()) {
            list.add(value());
        }
        return list;
    }

    /** Steps over some bytes, and returns where they start. */
    private int skip(int length) {
        int start = fields.position();
        fields.position(start + length);
        return start;
    }
}
