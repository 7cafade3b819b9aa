package brokers;

import java.io.ByteArrayOutputStream;
import java.io.StringReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import javax.xml.stream.XMLStreamReader;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;

/**
 * The step of a Camel route that makes Avro of an order, in Confluent's wire format. It does less than Confluent's
 * serializer would: it knows the schema's id, and calls Avro's encoder directly, as a generated class does.
 */
final class AvroOrders implements Processor {
    private static final ThreadLocal<BinaryEncoder> ENCODER = new ThreadLocal<>();

    private final boolean xml;
    private final byte[] header;

    AvroOrders(String format, int schemaId) {
        xml = format.equals("xml");
        header = ByteBuffer.allocate(5).put((byte) 0).putInt(schemaId).array();
    }

    @Override
    public void process(Exchange exchange) throws Exception {
        String text = exchange.getIn().getBody(String.class);
        Orders.Order order = xml ? fromXml(text) : Orders.ORDER.readValue(text);
        ByteArrayOutputStream payload = new ByteArrayOutputStream(512);
        payload.write(header);
        BinaryEncoder avro = EncoderFactory.get().binaryEncoder(payload, ENCODER.get());
        ENCODER.set(avro);
        avro.writeLong(order.id());
        avro.writeString(order.customer());
        avro.writeArrayStart();
        avro.setItemCount(order.lines().size());
        for (Orders.Line line : order.lines()) {
            avro.startItem();
            avro.writeString(line.sku());
            avro.writeInt(line.quantity());
            if (!xml) { // An order in XML has no prices.
                avro.writeBytes(line.price().setScale(2).unscaledValue().toByteArray());
            }
        }
        avro.writeArrayEnd();
        avro.flush();
        exchange.getIn().setBody(payload.toByteArray());
    }

    private static Orders.Order fromXml(String text) throws Exception {
        XMLStreamReader xml = Orders.XML.createXMLStreamReader(new StringReader(text));
        xml.nextTag();
        long id = Long.parseLong(xml.getAttributeValue(null, "id"));
        xml.nextTag();
        String customer = xml.getElementText();
        List<Orders.Line> lines = new ArrayList<>();
        while (xml.nextTag() == XMLStreamReader.START_ELEMENT) {
            lines.add(Orders.readItem(xml));
        }
        xml.close();
        return new Orders.Order(id, customer, lines);
    }
}
