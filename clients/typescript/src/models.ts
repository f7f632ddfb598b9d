// Written by scripts/generate-clients from the OpenAPI document. Do not edit.

export interface components {
    schemas: {
        ApiKey: components["schemas"]["Grant"] & {
            created_at: components["schemas"]["Timestamp"];
            expires_at?: components["schemas"]["Timestamp"] | null;
            id: components["schemas"]["ApiKeyId"];
            name?: string | null;
        };
        /** @description An API key's id, which is not the key itself: `key_` and 32 hex digits. */
        ApiKeyId: string;
        /** @description One request, with its answer or the reason that none came. */
        Attempt: {
            /** Format: int32 */
            duration_ms: number;
            error?: string | null;
            error_code?: components["schemas"]["ErrorCode"] | null;
            /** @description What the status and body of a refusal leave unsaid, such as where a redirect leads. A success has none. */
            note?: string | null;
            /** Format: int32 */
            number: number;
            /** @description The first 4 KiB, unpacked and decoded. A byte that is not text is written like `\xff`. */
            response_body?: string | null;
            started_at: components["schemas"]["Timestamp"];
            /** Format: int32 */
            status_code?: number | null;
        };
        /** @description A change, or a sign-in. */
        AuditEntry: {
            /** @description Such as `webhook.secret_rotated`. */
            action: string;
            /** @description As the link into the console named them. */
            actor?: string | null;
            /** @description The names of the members that an edit changed. */
            changed: string[];
            created_at: components["schemas"]["Timestamp"];
            /** Format: int64 */
            id: number;
            /** @description The API key's id, or `operator`. */
            key_id?: string | null;
            org_id?: components["schemas"]["OrgId"] | null;
            target: components["schemas"]["AuditTarget"];
        };
        AuditTarget: {
            /** @description `null` for a link, a sign-in and an erased object. */
            id?: string | null;
            type: string;
        };
        /** @description With neither `org_slug` nor `org_id`, it goes to the organisation of the request. */
        BulkEvent: {
            /** @description By default the server's `--api-version`. */
            api_version?: string | null;
            channels?: components["schemas"]["Channels"] | null;
            /** @description Any JSON value, delivered byte for byte. By default `{}`. */
            data?: unknown;
            /**
             * @description For as long as the first event with this key is kept, a repeat answers with it, and an event with another
             *     `type`, `object`, `data` or `channels` gets 422 `idempotency_mismatch`.
             */
            idempotency_key?: string | null;
            object?: components["schemas"]["EventObject"] | null;
            /** @description The organisation's id, or a text as in `X-Org-Id`. */
            org_id?: number | string | null;
            org_slug?: components["schemas"]["Slug"] | null;
            type: components["schemas"]["EventType"];
        };
        BulkResult: components["schemas"]["Receipt"] | {
            error: components["schemas"]["Problem"];
        };
        BulkResults: {
            /** @description One for each event, in the order given. */
            data: components["schemas"]["BulkResult"][];
        };
        CatalogDocument: {
            components: {
                [key: string]: unknown;
            };
            info: {
                [key: string]: string;
            };
            openapi: string;
            paths: {
                [key: string]: unknown;
            };
            /** @description By event type. */
            webhooks: {
                [key: string]: unknown;
            };
        };
        CatalogEntry: {
            description?: string | null;
            /** @description An example of `data`. */
            example: unknown;
            /** @description Whether only keys for all organisations see it. */
            hidden: boolean;
            notes: components["schemas"]["CatalogNotes"];
            /** @description A JSON Schema that `data` must satisfy. */
            schema: unknown;
            type: components["schemas"]["EventType"];
        };
        /** @description What is shown with a type, and changes nothing about its events. */
        CatalogNotes: {
            /** @default false */
            archived?: boolean;
            /** @default false */
            deprecated?: boolean;
            /** @default [] */
            feature_flags?: string[];
            /** @default null */
            group?: string | null;
            /**
             * @description JSON Schemas by version, which are not enforced.
             * @default null
             */
            schema_versions?: {
                [key: string]: unknown;
            } | null;
        };
        /**
         * @description Up to 10 names. A webhook that has any gets only the events that share one.
         * @example [
         *       "project-7"
         *     ]
         */
        Channels: string[];
        /**
         * @description How the id and the secret reach the token server: in `Authorization`, or in the form.
         * @enum {string}
         */
        ClientAuth: "basic" | "body";
        /** @description Each is PEM of up to 32 KiB, and is never shown again. */
        ClientTls: {
            /** @description Trusted for this webhook alone, beside the usual authorities. */
            ca?: string | null;
            /** @description For mutual TLS, followed by any intermediates. */
            client_certificate?: string | null;
            /** @description Its key, with no passphrase. */
            client_key?: string | null;
        };
        /** @description A way into the console that works once. */
        ConsoleLink: {
            expires_at: components["schemas"]["Timestamp"];
            url: string;
        };
        CreateApiKey: {
            /** @description Makes a key for all organisations. Only the operator may. */
            all_orgs?: boolean | null;
            expires_at?: components["schemas"]["Timestamp"] | null;
            name?: string | null;
            role?: components["schemas"]["Role"] | null;
            scopes: components["schemas"]["Scope"][];
        };
        CreateConsoleLink: {
            /** @description Who this is, in your words, for the audit log. */
            actor?: string | null;
            /** @description A link for your own staff, with the rights of the key, which must be for all organisations. */
            all_orgs?: boolean | null;
            event_id?: components["schemas"]["EventId"] | null;
            /** @description Opens only what `webhooks:read` does. */
            read_only?: boolean | null;
            /** @description Where "Back" leads, and where an ended sign-in is sent for a new link. */
            return_url?: string | null;
            theme?: components["schemas"]["Theme"] | null;
            webhook_id?: components["schemas"]["WebhookRef"] | null;
        };
        CreateOrg: {
            admin_emails?: string[] | null;
            /** @description Ranges that its webhooks may deliver to although they are not public, such as `10.1.0.0/16`. */
            allowed_networks?: string[] | null;
            id?: components["schemas"]["OrgId"] | null;
            metadata?: components["schemas"]["Metadata"] | null;
            name: string;
            publish_rate_limit?: components["schemas"]["PublishRateLimit"] | null;
            slug?: components["schemas"]["Slug"] | null;
            svix_id?: components["schemas"]["Slug"] | null;
        };
        CreateRecovery: {
            created_before?: components["schemas"]["Timestamp"] | null;
            /** @description Of the events. Includes its instant. */
            created_since: components["schemas"]["Timestamp"];
            /** @description Send nothing, and stop counting these events. */
            dismiss?: boolean | null;
            /** @description Only count the events. */
            dry_run?: boolean | null;
            /** @description Also resume the webhooks that were paused for failures, and make waiting retries due. */
            resume?: boolean | null;
            webhook_id?: components["schemas"]["WebhookRef"] | null;
        };
        CreateSource: {
            /** @description For `hmac`: the header or the JSON Pointer by which a repeat is known. */
            id_from?: string | null;
            name: components["schemas"]["SourceName"];
            provider: components["schemas"]["Provider"];
            /** @description As the provider shows it. Until the source has one, it answers 503. */
            secret?: string | null;
            signing?: components["schemas"]["SigningScheme"] | null;
            /** @description For `hmac`: the header or the JSON Pointer that gives the type. */
            type_from?: string | null;
        };
        /** @description A member that is left out comes from the server's `--webhook-defaults`, if it is there. */
        CreateWebhook: {
            /** @description Whether a pause for failures ends by itself, once a try succeeds. */
            auto_resume?: boolean | null;
            batch?: components["schemas"]["WebhookBatch"] | null;
            channels?: components["schemas"]["Channels"] | null;
            description?: string | null;
            events: components["schemas"]["Patterns"];
            filter?: components["schemas"]["Filter"] | null;
            headers?: components["schemas"]["Headers"] | null;
            max_in_flight?: components["schemas"]["MaxInFlight"] | null;
            metadata?: components["schemas"]["Metadata"] | null;
            oauth2?: components["schemas"]["OAuth2"] | null;
            ordering?: components["schemas"]["Ordering"] | null;
            payload?: components["schemas"]["Payload"] | null;
            rate_limit?: components["schemas"]["RateLimit"] | null;
            retry_schedule?: components["schemas"]["RetrySchedule"] | null;
            /** @description `whsec_` and 16 to 75 bytes in base64, or an Ed25519 key, `whsk_…`. By default one is generated. */
            secret?: string | null;
            /** @description In place of `secret`: any printable text, whose bytes are the key in every scheme. */
            secret_text?: string | null;
            secret_type?: components["schemas"]["SecretType"] | null;
            signing?: components["schemas"]["Signing"] | null;
            status?: components["schemas"]["WebhookStatus"] | null;
            svix_id?: components["schemas"]["Uid"] | null;
            timeout_seconds?: components["schemas"]["TimeoutSeconds"] | null;
            tls?: components["schemas"]["ClientTls"] | null;
            transformation?: components["schemas"]["Transformation"] | null;
            uid?: components["schemas"]["Uid"] | null;
            /** @example https://example.com/hooks */
            url: string;
        };
        /** @description An opaque place in a list. */
        Cursor: string;
        /** @description One event on its way to one webhook. */
        Delivery: {
            /** @description The last 100, oldest first. */
            attempts: components["schemas"]["Attempt"][];
            created_at: components["schemas"]["Timestamp"];
            event_id: components["schemas"]["EventId"];
            event_type: components["schemas"]["EventType"];
            id: components["schemas"]["DeliveryId"];
            next_attempt_at?: components["schemas"]["Timestamp"] | null;
            object?: components["schemas"]["EventObject"] | null;
            /**
             * Format: int64
             * @description Its place in the webhook's line.
             */
            position: number;
            /**
             * Format: int64
             * @description What the receiver is told. It is the position, unless the event was replayed.
             */
            sequence: number;
            status: components["schemas"]["DeliveryStatus"];
        };
        /**
         * Format: int64
         * @description A delivery's number, the same on every attempt.
         */
        DeliveryId: number;
        /** @enum {string} */
        DeliveryStatus: "pending" | "succeeded" | "exhausted" | "skipped" | "expired";
        /** @description Give one of the two. */
        Erase: {
            event_id?: components["schemas"]["EventId"] | null;
            object?: components["schemas"]["EventObject"] | null;
            /** @description Keep the events and their logs, and erase only their `data`. */
            only_data?: boolean | null;
        };
        Erased: {
            /** @description How many events there were. */
            erased: number;
        };
        /** @enum {string} */
        ErrorCode: "dns" | "address_refused" | "connect" | "tls" | "timeout" | "connection_closed" | "invalid_request" | "auth" | "transformation";
        Event: {
            api_version: string;
            /** @description Absent if it has none. */
            channels?: components["schemas"]["Channels"];
            created_at: components["schemas"]["Timestamp"];
            /** @description The publisher's JSON, byte for byte. It is left out only for the `webhook_id` of a thin webhook. */
            data?: unknown;
            /** @description Present only if its `data` was erased, which is then null. */
            data_erased?: boolean;
            id: components["schemas"]["EventId"];
            object?: components["schemas"]["EventObject"] | null;
            org_id: components["schemas"]["OrgId"];
            org_slug?: components["schemas"]["Slug"] | null;
            /** @description `thin` where `data` is left out, and otherwise absent. */
            payload?: components["schemas"]["Payload"];
            /** @description For an event from a source, the provider's headers that were kept. Absent if there are none. */
            source_headers?: {
                [key: string]: string;
            };
            type: components["schemas"]["EventType"];
        };
        /** @description An event's id: `evt_` and 32 hex digits. */
        EventId: string;
        /** @description The thing that an event is about. */
        EventObject: {
            /** @description An integer is accepted too, and becomes text. */
            id: string | number;
            /** @example card */
            type: string;
        };
        /**
         * @description What happened, such as `card.updated`: letters, digits and `_ . - : /`.
         * @example card.updated
         */
        EventType: string;
        FeedPage: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["Event"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
            /** @description Of the webhook, with `webhook_id`. */
            ordering?: components["schemas"]["Ordering"];
            /** @description Of the webhook, with `webhook_id`. */
            status?: components["schemas"]["WebhookStatus"];
        };
        /**
         * @description JSON Pointers into the event, each with the values that pass: a list, or one alone. All must match.
         * @example {
         *       "/data/card/space": [
         *         "hr",
         *         "it"
         *       ]
         *     }
         */
        Filter: {
            [key: string]: unknown;
        };
        /** @description A key's rights. */
        Grant: {
            /** @description Whether the key serves every organisation, naming one in `X-Org-Id`. */
            all_orgs: boolean;
            role: components["schemas"]["Role"];
            scopes: components["schemas"]["Scope"][];
        };
        /** @description Up to 20 fixed headers, such as the receiver's own `Authorization`. The values are never shown again. */
        Headers: {
            [key: string]: string;
        };
        /**
         * Format: int32
         * @description How many items a page holds at most.
         * @default 50
         */
        Limit: number;
        /**
         * Format: int32
         * @description Events in one request at most.
         */
        MaxEvents: number;
        /**
         * Format: int32
         * @description Requests in flight at most. A new webhook has 1 in `strict` order, and otherwise 16.
         */
        MaxInFlight: number;
        /**
         * Format: int32
         * @description How long after its oldest event a batch may still wait to fill. The default is 0.
         */
        MaxWaitMs: number;
        /** @description Strings by name, of up to 4 KiB in all. Hookstep keeps them and shows them, and sends them to no receiver. */
        Metadata: {
            [key: string]: string;
        };
        NewApiKey: components["schemas"]["ApiKey"] & {
            /** @description The key itself, shown only here. */
            key: string;
        };
        /** @description The client-credentials grant. The id and the secret are never shown again. */
        OAuth2: {
            audience?: components["schemas"]["OAuth2Value"] | null;
            client_auth?: components["schemas"]["ClientAuth"] | null;
            client_id: components["schemas"]["OAuth2Value"];
            client_secret: components["schemas"]["OAuth2Value"];
            scope?: components["schemas"]["OAuth2Value"] | null;
            /** @description It passes the same rules as a webhook's `url`. */
            token_url: components["schemas"]["OAuth2Value"];
        };
        /** @description What is shown of `oauth2`. */
        OAuth2Summary: {
            audience?: string | null;
            client_auth: components["schemas"]["ClientAuth"];
            scope?: string | null;
            token_url: string;
        };
        /** @description Text without the space around it, as it was meant when it was pasted. */
        OAuth2Value: string;
        /**
         * @description A delivery waits for all earlier ones (`strict`), for those about its `object`, or for `none`.
         * @enum {string}
         */
        Ordering: "strict" | "object" | "none";
        /** @description A tenant: one of the application's customers. */
        Org: {
            admin_emails: string[];
            /** @description Ranges that its webhooks may deliver to although they are not public. */
            allowed_networks: string[];
            created_at: components["schemas"]["Timestamp"];
            id: components["schemas"]["OrgId"];
            metadata: components["schemas"]["Metadata"];
            name: string;
            publish_rate_limit?: components["schemas"]["PublishRateLimit"] | null;
            slug?: components["schemas"]["Slug"] | null;
            /** @description Absent unless it was imported from Svix. */
            svix_id?: components["schemas"]["Slug"];
        };
        /**
         * Format: int64
         * @description An organisation's number.
         */
        OrgId: number;
        /** @description What became of an event at one webhook. */
        Outcome: {
            /** @description The last 20, oldest first. */
            deliveries: components["schemas"]["Delivery"][];
            /** @description The verdict in words, with what a pending delivery waits for. */
            detail: string;
            verdict: components["schemas"]["Verdict"];
            webhook_id: components["schemas"]["WebhookId"];
        };
        PageOfApiKey: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["ApiKey"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
        };
        PageOfAuditEntry: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["AuditEntry"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
        };
        PageOfCatalogEntry: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["CatalogEntry"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
        };
        PageOfDelivery: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["Delivery"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
        };
        PageOfOrg: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["Org"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
        };
        PageOfOutcome: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["Outcome"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
        };
        PageOfSource: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["Source"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
        };
        PageOfWebhook: {
            /** @description Names each item that the page lacks because the store has damage there. Absent if there is none. */
            damaged?: string[];
            data: components["schemas"]["Webhook"][];
            has_more: boolean;
            next_cursor?: components["schemas"]["Cursor"] | null;
        };
        /**
         * @description Patterns of event types: an exact type, `card.*` for every type that starts with `card.`, or `*`. A `*` may also
         *     follow `/` or `:`.
         * @example [
         *       "card.*"
         *     ]
         */
        Patterns: string[];
        /**
         * @description The body that a webhook is sent. `full` is the event with its `data`, and `thin` without. `data` is that member alone,
         *     and `cloudevents` is CloudEvents 1.0 in structured mode.
         * @enum {string}
         */
        Payload: "full" | "thin" | "data" | "cloudevents";
        Problem: {
            /**
             * @description Stable, for programs to test.
             * @example invalid_value
             */
            code: string;
            /** @description Names the field and the cause. */
            detail: string;
            /** Format: int32 */
            status: number;
            title: string;
        };
        /**
         * @description Who sends. `standard` is Standard Webhooks, which includes Svix, and `hmac` is anyone else.
         * @enum {string}
         */
        Provider: "hookstep" | "standard" | "stripe" | "github" | "shopify" | "slack" | "hmac";
        PublishBatch: {
            events: components["schemas"]["PublishEvent"][];
        };
        PublishBulk: {
            events: components["schemas"]["BulkEvent"][];
        };
        PublishEvent: {
            /** @description By default the server's `--api-version`. */
            api_version?: string | null;
            channels?: components["schemas"]["Channels"] | null;
            /** @description Any JSON value, delivered byte for byte. By default `{}`. */
            data?: unknown;
            /**
             * @description For as long as the first event with this key is kept, a repeat answers with it, and an event with another
             *     `type`, `object`, `data` or `channels` gets 422 `idempotency_mismatch`.
             */
            idempotency_key?: string | null;
            object?: components["schemas"]["EventObject"] | null;
            type: components["schemas"]["EventType"];
        };
        /**
         * Format: double
         * @description Events a second through each server, with a burst of ten seconds' worth.
         */
        PublishRateLimit: number;
        PutEventType: {
            description?: string | null;
            /** @description An example of `data`, which a test event can carry. */
            example?: unknown;
            /** @description Only keys for all organisations then see it. */
            hidden?: boolean | null;
            notes?: components["schemas"]["CatalogNotes"] | null;
            /** @description A JSON Schema that the `data` of each event of this type must satisfy. It can refer to no URL or file. */
            schema?: unknown;
        };
        /**
         * Format: double
         * @description Attempts a second at most. Waiting for it is no failure.
         */
        RateLimit: number;
        /** @description An event that is safely stored. */
        Receipt: {
            api_version: string;
            created_at: components["schemas"]["Timestamp"];
            id: components["schemas"]["EventId"];
            object?: components["schemas"]["EventObject"] | null;
            org_id: components["schemas"]["OrgId"];
            type: components["schemas"]["EventType"];
        };
        Receipts: {
            data: components["schemas"]["Receipt"][];
        };
        Recovery: {
            created_at: components["schemas"]["Timestamp"];
            /**
             * Format: int64
             * @description Those of them that have been delivered.
             */
            delivered: number;
            /** Format: int64 */
            dismissed: number;
            id: components["schemas"]["RecoveryId"];
            /** @description The first 1,000 webhooks that get nothing because they are disabled. Resume them, and recover again. */
            left_out: components["schemas"]["Shortfall"][];
            /**
             * Format: int64
             * @description The events that have joined their lines so far.
             */
            queued: number;
            status: components["schemas"]["RecoveryStatus"];
        };
        /** @description A recovery's id: `rec_` and 32 hex digits. */
        RecoveryId: string;
        RecoveryPreview: {
            /**
             * Format: int64
             * @description Over all of `webhooks`.
             */
            undelivered: number;
            /** @description Each that has any. */
            webhooks: components["schemas"]["Shortfall"][];
        };
        /**
         * @description It is `done` once all its events have joined their lines.
         * @enum {string}
         */
        RecoveryStatus: "running" | "done" | "cancelled";
        /** @description A replay that is under way. */
        Replay: {
            created_since: components["schemas"]["Timestamp"];
            /** @description The last instant that it covers. */
            created_through: components["schemas"]["Timestamp"];
            /**
             * Format: int64
             * @description The deliveries that it has added to the line so far.
             */
            queued: number;
            /** @description The last instant that it has covered so far. */
            reached: components["schemas"]["Timestamp"];
        };
        ReplayPreview: {
            /** @description How many the replay would send. */
            events: number;
        };
        ReplayRange: {
            created_before?: components["schemas"]["Timestamp"] | null;
            /** @description Includes its instant. */
            created_since: components["schemas"]["Timestamp"];
            /** @description Only count the events. */
            dry_run?: boolean | null;
        };
        Resume: {
            /**
             * @description Without it, the deliveries that were exhausted since the last success go first, for one more attempt each. True
             *     sends every exhausted delivery first, each with a fresh schedule, and false sends none.
             */
            redeliver_exhausted?: boolean | null;
        };
        /**
         * @description The waits between a delivery's attempts, in place of the server's: up to 20, each from `100ms` to `7d`.
         * @example [
         *       "5s",
         *       "5m"
         *     ]
         */
        RetrySchedule: string[];
        /** @enum {string} */
        Role: "member" | "admin";
        RotateSecret: {
            /**
             * Format: double
             * @description How long the previous secret stays valid. 0 ends all previous secrets at once.
             * @default 24
             */
            overlap_hours?: number | null;
            /** @description As at registration. By default one is generated, of the present one's type. */
            secret?: string | null;
            secret_text?: string | null;
            secret_type?: components["schemas"]["SecretType"] | null;
        };
        /** @enum {string} */
        SchemeName: "standard" | "timestamped" | "hex" | "base64" | "slack";
        /** @enum {string} */
        Scope: "events:publish" | "events:read" | "events:erase" | "webhooks:read" | "webhooks:manage" | "keys:manage" | "orgs:manage" | "metrics:read" | "audit:read";
        /**
         * @description The kind of secret to generate. With `ed25519` the receiver holds only a public key, and the scheme must be `standard`.
         * @enum {string}
         */
        SecretType: "hmac" | "ed25519";
        /** @description What one webhook lacks of the range. */
        Shortfall: {
            org_id: components["schemas"]["OrgId"];
            status: components["schemas"]["WebhookStatus"];
            /** Format: int64 */
            undelivered: number;
            webhook_id: components["schemas"]["WebhookId"];
        };
        /**
         * @description One to three schemes to sign in. Apart from `webhook-id`, only their headers are then sent.
         * @example [
         *       {
         *         "header": "svix",
         *         "scheme": "standard"
         *       }
         *     ]
         */
        Signing: components["schemas"]["SigningScheme"][];
        SigningScheme: {
            /** @description For `standard` a prefix, by default `webhook`. `slack` takes none, and the others need a header's name. */
            header?: string | null;
            scheme: components["schemas"]["SchemeName"];
        };
        SkipThrough: {
            /**
             * Format: int64
             * @description The `position` of the last delivery to skip.
             */
            through_sequence: number;
        };
        Skipped: {
            /** @description How many deliveries there were. */
            skipped: number;
        };
        /** @description Your own name for an organisation: any visible ASCII characters, but not `*`, `.` or `..`. */
        Slug: string;
        /** @description An address at which another company's webhooks are taken. */
        Source: {
            created_at: components["schemas"]["Timestamp"];
            has_secret: boolean;
            id: components["schemas"]["SourceId"];
            id_from?: string | null;
            last_accepted_at?: components["schemas"]["Timestamp"] | null;
            last_refusal?: components["schemas"]["SourceRefusal"] | null;
            name: string;
            org_id: components["schemas"]["OrgId"];
            previous_secret_expires_at?: components["schemas"]["Timestamp"] | null;
            provider: components["schemas"]["Provider"];
            /**
             * Format: int64
             * @description How many requests it has refused.
             */
            refusals: number;
            signing?: components["schemas"]["SigningScheme"] | null;
            type_from?: string | null;
            updated_at: components["schemas"]["Timestamp"];
            /** @description For the provider to post to. */
            url: string;
        };
        /** @description A source's id: `src_` and 32 hex digits. */
        SourceId: string;
        /**
         * @description The first part of the types of its events: letters, digits, `_` and `-`.
         * @example github
         */
        SourceName: string;
        SourceRefusal: {
            at: components["schemas"]["Timestamp"];
            cause: string;
        };
        /** @enum {string} */
        StatusReason: "manual" | "failures" | "gone" | "damaged";
        Test: {
            type?: components["schemas"]["EventType"] | null;
        };
        /** @description What the receiver did with a test event. */
        TestResult: {
            /** Format: int32 */
            duration_ms: number;
            error?: string | null;
            error_code?: components["schemas"]["ErrorCode"] | null;
            event_id: components["schemas"]["EventId"];
            /** @description What the status and body of a refusal leave unsaid, such as where a redirect leads. */
            note?: string | null;
            response_body?: string | null;
            /** Format: int32 */
            status_code?: number | null;
            success: boolean;
        };
        /** @enum {string} */
        Theme: "light" | "dark";
        /**
         * Format: int32
         * @description How long the receiver has to answer, in place of the server's `--delivery-timeout`.
         */
        TimeoutSeconds: number;
        /**
         * Format: date-time
         * @description An RFC 3339 time. Replies use UTC with six fractional digits.
         * @example 2026-10-05T10:00:00.000000Z
         */
        Timestamp: string;
        /** @description What is shown of `tls`. */
        TlsSummary: {
            has_ca: boolean;
            has_client_certificate: boolean;
        };
        /**
         * @description JavaScript of up to 64 KiB. Its `transform(event)` gets the `full` body, and returns `{ body, headers }`, or `null` to skip.
         * @example function transform(event) { return { body: { text: event.type } }; }
         */
        Transformation: string;
        /** @description It has `body` and `headers`, or `skipped`, or `error`. */
        TransformationTrial: {
            body?: string;
            error?: string;
            /** @description Those that the script set. */
            headers?: {
                [key: string]: string;
            };
            /**
             * Format: int32
             * @description Of the error, if it has one.
             */
            line?: number;
            skipped?: boolean;
        };
        TryTransformation: {
            event: components["schemas"]["PublishEvent"];
            transformation: components["schemas"]["Transformation"];
        };
        /** @description Your own name for a webhook, which works wherever its id does: any visible ASCII characters, but not `*`, `.` or `..`. */
        Uid: string;
        UpdateOrg: {
            admin_emails?: string[];
            allowed_networks?: string[];
            metadata?: components["schemas"]["Metadata"] | null;
            name?: string;
            publish_rate_limit?: components["schemas"]["PublishRateLimit"] | null;
            slug?: components["schemas"]["Slug"] | null;
        };
        /** @description A member that is left out stays as it is. */
        UpdateSource: {
            id_from?: string | null;
            /** @description It starts the types of later events. */
            name?: components["schemas"]["SourceName"];
            /**
             * Format: double
             * @description With `secret`: how long the previous one stays valid.
             * @default 24
             */
            overlap_hours?: number | null;
            secret?: string;
            signing?: components["schemas"]["SigningScheme"];
            type_from?: string | null;
        };
        /** @description A member that is left out stays as it is. `null` removes one that has a default. */
        UpdateWebhook: {
            /** @description Whether a pause for failures ends by itself, once a try succeeds. */
            auto_resume?: boolean | null;
            batch?: components["schemas"]["WebhookBatch"] | null;
            channels?: components["schemas"]["Channels"] | null;
            description?: string | null;
            events?: components["schemas"]["Patterns"];
            filter?: components["schemas"]["Filter"] | null;
            headers?: components["schemas"]["Headers"] | null;
            max_in_flight?: components["schemas"]["MaxInFlight"] | null;
            metadata?: components["schemas"]["Metadata"] | null;
            oauth2?: components["schemas"]["OAuth2"] | null;
            /** @description A change ends the waits for retries. `strict` needs `max_in_flight` 1. */
            ordering?: components["schemas"]["Ordering"];
            payload?: components["schemas"]["Payload"];
            rate_limit?: components["schemas"]["RateLimit"] | null;
            retry_schedule?: components["schemas"]["RetrySchedule"] | null;
            signing?: components["schemas"]["Signing"] | null;
            timeout_seconds?: components["schemas"]["TimeoutSeconds"] | null;
            tls?: components["schemas"]["ClientTls"] | null;
            transformation?: components["schemas"]["Transformation"] | null;
            uid?: components["schemas"]["Uid"] | null;
            url?: string;
        };
        /**
         * @description It tells what held when the event was published, whatever has been edited since.
         * @enum {string}
         */
        Verdict: "delivered" | "pending" | "exhausted" | "skipped" | "expired" | "disabled" | "not_subscribed" | "filtered" | "registered_later" | "webhook_deleted" | "unknown";
        Webhook: {
            auto_resume: boolean;
            batch?: components["schemas"]["WebhookBatch"] | null;
            channels: components["schemas"]["Channels"];
            /** Format: int32 */
            consecutive_failures: number;
            created_at: components["schemas"]["Timestamp"];
            /** @description While it is paused at damage in the store: the row, and the way out. */
            damage?: string | null;
            description?: string | null;
            /** @description What a `v2a` signature covers beside the request. It comes with `public_key`. */
            endpoint_id?: components["schemas"]["WebhookId"];
            events: components["schemas"]["Patterns"];
            filter?: components["schemas"]["Filter"] | null;
            /** @description Of its fixed headers, whose values are never shown. */
            header_names: string[];
            id: components["schemas"]["WebhookId"];
            max_in_flight: components["schemas"]["MaxInFlight"];
            metadata: components["schemas"]["Metadata"];
            oauth2?: components["schemas"]["OAuth2Summary"] | null;
            oldest_pending_at?: components["schemas"]["Timestamp"] | null;
            ordering: components["schemas"]["Ordering"];
            org_id: components["schemas"]["OrgId"];
            payload: components["schemas"]["Payload"];
            /**
             * Format: int64
             * @description The deliveries in its line.
             */
            pending: number;
            previous_secret_expires_at?: components["schemas"]["Timestamp"] | null;
            /** @description Whether it is sent one attempt at a time until one succeeds. A webhook in `strict` order never probes. */
            probing: boolean;
            /** @description What its receiver verifies with. Absent unless its secret is an Ed25519 key. */
            public_key?: string;
            rate_limit?: components["schemas"]["RateLimit"] | null;
            replay?: components["schemas"]["Replay"] | null;
            retry_schedule?: components["schemas"]["RetrySchedule"] | null;
            signing?: components["schemas"]["Signing"] | null;
            status: components["schemas"]["WebhookStatus"];
            status_reason?: components["schemas"]["StatusReason"] | null;
            /** @description Absent unless it was imported from Svix. */
            svix_id?: components["schemas"]["Uid"];
            timeout_seconds?: components["schemas"]["TimeoutSeconds"] | null;
            tls?: components["schemas"]["TlsSummary"] | null;
            transformation?: components["schemas"]["Transformation"] | null;
            uid?: components["schemas"]["Uid"] | null;
            /**
             * Format: int64
             * @description The stored events that it wanted and never got, because their attempts ran out or a 410 had disabled it.
             */
            undelivered: number;
            updated_at: components["schemas"]["Timestamp"];
            url: string;
        };
        /** @description Sends the oldest pending events together, as `{"events":[…]}` of at most 1 MiB. It needs `strict` order. */
        WebhookBatch: {
            max_events: components["schemas"]["MaxEvents"];
            max_wait_ms?: components["schemas"]["MaxWaitMs"];
        };
        /** @description A webhook's id: `wh_` and 32 hex digits. */
        WebhookId: string;
        /** @description A webhook's id, or its `uid`. */
        WebhookRef: string;
        /** @enum {string} */
        WebhookStatus: "active" | "paused" | "disabled";
        WebhookWithSecret: components["schemas"]["Webhook"] & {
            /** @description The signing secret, shown only here. Absent for an Ed25519 key, whose private half is never shown. */
            secret?: string;
        };
        /** @enum {string} */
        ProblemCode: "conflict" | "cursor_expired" | "damaged" | "forbidden" | "held_back" | "idempotency_mismatch" | "invalid_json" | "invalid_value" | "method_not_allowed" | "not_found" | "overloaded" | "rate_limited" | "request_timeout" | "too_large" | "unauthorized" | "unavailable" | "unsupported_encoding" | "unverified" | "url_refused";
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type ApiKey = components['schemas']['ApiKey'];
export type ApiKeyId = components['schemas']['ApiKeyId'];
export type Attempt = components['schemas']['Attempt'];
export type AuditEntry = components['schemas']['AuditEntry'];
export type AuditTarget = components['schemas']['AuditTarget'];
export type BulkEvent = components['schemas']['BulkEvent'];
export type BulkResult = components['schemas']['BulkResult'];
export type BulkResults = components['schemas']['BulkResults'];
export type CatalogDocument = components['schemas']['CatalogDocument'];
export type CatalogEntry = components['schemas']['CatalogEntry'];
export type CatalogNotes = components['schemas']['CatalogNotes'];
export type Channels = components['schemas']['Channels'];
export type ClientAuth = components['schemas']['ClientAuth'];
export type ClientTls = components['schemas']['ClientTls'];
export type ConsoleLink = components['schemas']['ConsoleLink'];
export type CreateApiKey = components['schemas']['CreateApiKey'];
export type CreateConsoleLink = components['schemas']['CreateConsoleLink'];
export type CreateOrg = components['schemas']['CreateOrg'];
export type CreateRecovery = components['schemas']['CreateRecovery'];
export type CreateSource = components['schemas']['CreateSource'];
export type CreateWebhook = components['schemas']['CreateWebhook'];
export type Cursor = components['schemas']['Cursor'];
export type Delivery = components['schemas']['Delivery'];
export type DeliveryId = components['schemas']['DeliveryId'];
export type DeliveryStatus = components['schemas']['DeliveryStatus'];
export type Erase = components['schemas']['Erase'];
export type Erased = components['schemas']['Erased'];
export type ErrorCode = components['schemas']['ErrorCode'];
export type Event = components['schemas']['Event'];
export type EventId = components['schemas']['EventId'];
export type EventObject = components['schemas']['EventObject'];
export type EventType = components['schemas']['EventType'];
export type FeedPage = components['schemas']['FeedPage'];
export type Filter = components['schemas']['Filter'];
export type Grant = components['schemas']['Grant'];
export type Headers = components['schemas']['Headers'];
export type Limit = components['schemas']['Limit'];
export type MaxEvents = components['schemas']['MaxEvents'];
export type MaxInFlight = components['schemas']['MaxInFlight'];
export type MaxWaitMs = components['schemas']['MaxWaitMs'];
export type Metadata = components['schemas']['Metadata'];
export type NewApiKey = components['schemas']['NewApiKey'];
export type OAuth2 = components['schemas']['OAuth2'];
export type OAuth2Summary = components['schemas']['OAuth2Summary'];
export type OAuth2Value = components['schemas']['OAuth2Value'];
export type Ordering = components['schemas']['Ordering'];
export type Org = components['schemas']['Org'];
export type OrgId = components['schemas']['OrgId'];
export type Outcome = components['schemas']['Outcome'];
export type PageOfApiKey = components['schemas']['PageOfApiKey'];
export type PageOfAuditEntry = components['schemas']['PageOfAuditEntry'];
export type PageOfCatalogEntry = components['schemas']['PageOfCatalogEntry'];
export type PageOfDelivery = components['schemas']['PageOfDelivery'];
export type PageOfOrg = components['schemas']['PageOfOrg'];
export type PageOfOutcome = components['schemas']['PageOfOutcome'];
export type PageOfSource = components['schemas']['PageOfSource'];
export type PageOfWebhook = components['schemas']['PageOfWebhook'];
export type Patterns = components['schemas']['Patterns'];
export type Payload = components['schemas']['Payload'];
export type Problem = components['schemas']['Problem'];
export type Provider = components['schemas']['Provider'];
export type PublishBatch = components['schemas']['PublishBatch'];
export type PublishBulk = components['schemas']['PublishBulk'];
export type PublishEvent = components['schemas']['PublishEvent'];
export type PublishRateLimit = components['schemas']['PublishRateLimit'];
export type PutEventType = components['schemas']['PutEventType'];
export type RateLimit = components['schemas']['RateLimit'];
export type Receipt = components['schemas']['Receipt'];
export type Receipts = components['schemas']['Receipts'];
export type Recovery = components['schemas']['Recovery'];
export type RecoveryId = components['schemas']['RecoveryId'];
export type RecoveryPreview = components['schemas']['RecoveryPreview'];
export type RecoveryStatus = components['schemas']['RecoveryStatus'];
export type Replay = components['schemas']['Replay'];
export type ReplayPreview = components['schemas']['ReplayPreview'];
export type ReplayRange = components['schemas']['ReplayRange'];
export type Resume = components['schemas']['Resume'];
export type RetrySchedule = components['schemas']['RetrySchedule'];
export type Role = components['schemas']['Role'];
export type RotateSecret = components['schemas']['RotateSecret'];
export type SchemeName = components['schemas']['SchemeName'];
export type Scope = components['schemas']['Scope'];
export type SecretType = components['schemas']['SecretType'];
export type Shortfall = components['schemas']['Shortfall'];
export type Signing = components['schemas']['Signing'];
export type SigningScheme = components['schemas']['SigningScheme'];
export type SkipThrough = components['schemas']['SkipThrough'];
export type Skipped = components['schemas']['Skipped'];
export type Slug = components['schemas']['Slug'];
export type Source = components['schemas']['Source'];
export type SourceId = components['schemas']['SourceId'];
export type SourceName = components['schemas']['SourceName'];
export type SourceRefusal = components['schemas']['SourceRefusal'];
export type StatusReason = components['schemas']['StatusReason'];
export type Test = components['schemas']['Test'];
export type TestResult = components['schemas']['TestResult'];
export type Theme = components['schemas']['Theme'];
export type TimeoutSeconds = components['schemas']['TimeoutSeconds'];
export type Timestamp = components['schemas']['Timestamp'];
export type TlsSummary = components['schemas']['TlsSummary'];
export type Transformation = components['schemas']['Transformation'];
export type TransformationTrial = components['schemas']['TransformationTrial'];
export type TryTransformation = components['schemas']['TryTransformation'];
export type Uid = components['schemas']['Uid'];
export type UpdateOrg = components['schemas']['UpdateOrg'];
export type UpdateSource = components['schemas']['UpdateSource'];
export type UpdateWebhook = components['schemas']['UpdateWebhook'];
export type Verdict = components['schemas']['Verdict'];
export type Webhook = components['schemas']['Webhook'];
export type WebhookBatch = components['schemas']['WebhookBatch'];
export type WebhookId = components['schemas']['WebhookId'];
export type WebhookRef = components['schemas']['WebhookRef'];
export type WebhookStatus = components['schemas']['WebhookStatus'];
export type WebhookWithSecret = components['schemas']['WebhookWithSecret'];
export type ProblemCode = components['schemas']['ProblemCode'];
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
