%% Runs inside RabbitMQ: prints "ready" and serves the routes of Admin.java. The
%% management plugin's counters are samples, too stale to judge a test by.
-module(rabbitmq_admin).
-export([free_ports/0, start/0]).

-define(LOOPBACK, {ip, {127, 0, 0, 1}}).
-define(VHOST, <<"/">>).
-define(ACTOR, <<"tests">>).

%% Prints two free ports, for epmd and for distribution.
free_ports() ->
    Sockets = [free_port() || _ <- [epmd, distribution]],
    io:format("~b ~b~n", [element(2, inet:port(Socket)) || Socket <- Sockets]),
    halt().

%% Below the ephemeral range, where no outgoing connection can take it before the broker does.
free_port() ->
    case gen_tcp:listen(12000 + rand:uniform(3000), [?LOOPBACK]) of
        {ok, Socket} -> Socket;
        {error, eaddrinuse} -> free_port()
    end.

start() ->
    ok = rabbit:await_startup(),
    spawn(fun() ->
        case os:getenv("ADMIN_PORT", "") of
            "" ->
                ready();
            Port ->
                Options = [binary, ?LOOPBACK, {packet, http_bin}, {active, false}, {reuseaddr, true}, {backlog, 128}],
                case gen_tcp:listen(list_to_integer(Port), Options) of
                    {ok, Listener} -> ready(), accept(Listener);
                    {error, Reason} -> halt(lists:concat(["--admin: ", Reason]))
                end
        end
    end).

ready() -> io:format(user, "ready~n", []).

accept(Listener) ->
    {ok, Socket} = gen_tcp:accept(Listener),
    catch serve(Socket),
    gen_tcp:close(Socket),
    accept(Listener).

serve(Socket) ->
    {ok, {http_request, Method, {abs_path, Target}, _}} = gen_tcp:recv(Socket, 0, 5000),
    skip_headers(Socket),
    #{path := Path} = Uri = uri_string:parse(Target),
    Name = proplists:get_value(<<"name">>, uri_string:dissect_query(maps:get(query, Uri, <<>>))),
    {Status, Body} =
        try {"200 OK", rabbit_json:encode(answer(Method, Path, Name))}
        catch _:Reason -> {"500 Failed", io_lib:format("~p", [Reason])}
        end,
    gen_tcp:send(Socket, ["HTTP/1.0 ", Status, "\r\n\r\n", Body]).

skip_headers(Socket) ->
    case gen_tcp:recv(Socket, 0, 5000) of
        {ok, http_eoh} -> ok;
        {ok, _} -> skip_headers(Socket)
    end.

answer('GET', <<"/totals">>, _) ->
    #{active => true,
      connections => length(rabbit_networking:local_connections() ++ rabbit_networking:local_non_amqp_connections()),
      sessions => length(rabbit_channel:list_local() ++ rabbit_amqp_session:list_local()),
      consumers => length(rabbit_amqqueue:consumers_all(?VHOST))};
answer('GET', <<"/queue">>, Name) ->
    stats(Name, 'ANYCAST');
answer('GET', <<"/subscriptions">>, Topic) ->
    Bindings = rabbit_binding:list_for_source(rabbit_misc:r(?VHOST, exchange, <<"amq.topic">>)),
    try [stats(Queue, 'MULTICAST') || {binding, _, Key, {resource, _, queue, Queue}, _} <- Bindings, Key =:= Topic]
    catch exit:{Gone, _} when Gone =:= normal; Gone =:= noproc ->
        answer('GET', <<"/subscriptions">>, Topic) % a queue was deleted while it was asked
    end;
answer('POST', <<"/create-queue">>, Name) ->
    Type = case Name of <<"classic.", _/binary>> -> <<"classic">>; _ -> <<"quorum">> end,
    Arguments = [{<<"x-queue-type">>, longstr, Type}],
    {Outcome, _} = rabbit_amqqueue:declare(resource(Name), true, false, timeout(Name) ++ Arguments, none, ?ACTOR),
    true = lists:member(Outcome, [new, existing]),
    %% A quorum queue's name reaches the disk on a timer. A broker that is killed before then
    %% starts the queue anew, without the messages that it confirmed.
    #{names := #{directory_rev := Names}} = ra_system:fetch(quorum_queues),
    ok = dets:sync(Names);
answer('POST', <<"/delete-queue">>, Name) ->
    case rabbit_amqqueue:lookup(resource(Name)) of
        {ok, Queue} ->
            {ok, Deleted} = rabbit_amqqueue:delete(Queue, false, false, ?ACTOR),
            Deleted;
        {error, not_found} -> 0
    end;
answer('POST', <<"/add-reader">>, Name) ->
    ok = rabbit_auth_backend_internal:add_user(Name, Name, ?ACTOR),
    ok = rabbit_auth_backend_internal:set_permissions(Name, ?VHOST, <<"^$">>, <<"^$">>, <<".*">>, ?ACTOR);
%% A queue of RabbitMQ never blocks. An alarm does, and blocks every sender.
answer('POST', <<"/fill-block">>, _) ->
    ok = rabbit_alarm:set_alarm({{resource_limit, disk, node()}, []});
answer('POST', <<"/fill-fail">>, Name) ->
    Reject = {<<"overflow">>, <<"reject-publish">>},
    %% Given both at once, a queue applies the length first, and drops messages to meet it.
    ok = rabbit_policy:set(?VHOST, Name, Name, [Reject], 0, <<"queues">>, ?ACTOR),
    stats(Name, 'ANYCAST'),
    ok = rabbit_policy:set(?VHOST, Name, Name, [Reject, {<<"max-length">>, 1}], 0, <<"queues">>, ?ACTOR);
answer('POST', <<"/make-room">>, Name) ->
    ok = rabbit_alarm:clear_alarm({resource_limit, disk, node()}),
    rabbit_policy:lookup(?VHOST, Name) =:= not_found orelse rabbit_policy:delete(?VHOST, Name, ?ACTOR);
answer(_, Path, _) ->
    error({unsupported, Path}).

%% A queue whose name says that it is impatient takes a delivery back after 300 ms.
timeout(Name) ->
    [{<<"x-consumer-timeout">>, long, 300} || binary:match(Name, <<"impatient.">>) =/= nomatch].

stats(Name, Routing) ->
    case rabbit_amqqueue:lookup(resource(Name)) of
        {error, not_found} ->
            #{name => Name, exists => false};
        {ok, Queue} ->
            {Depth, Delivering, Consumers} = counters(amqqueue:get_type(Queue), Queue),
            #{name => Name, exists => true, routing => Routing, durable => amqqueue:is_durable(Queue), depth => Depth,
              delivering => Delivering, consumers => Consumers, acknowledged => -1}
    end.

%% What a quorum queue tells rabbit_amqqueue:info is a sample, so this asks its state machine.
counters(rabbit_quorum_queue, Queue) ->
    case ra:member_overview(amqqueue:get_pid(Queue)) of
        {ok, #{machine := #{num_messages := Depth, num_checked_out := Delivering, num_consumers := Consumers}}, _} ->
            {Depth, Delivering, Consumers};
        _ ->
            {-1, -1, -1} % it is starting, or being deleted
    end;
counters(_, Queue) ->
    [{_, Depth}, {_, Delivering}, {_, Consumers}] = rabbit_amqqueue:info(Queue, [messages, messages_unacknowledged, consumers]),
    {Depth, Delivering, Consumers}.

resource(Name) -> rabbit_misc:r(?VHOST, queue, Name).
