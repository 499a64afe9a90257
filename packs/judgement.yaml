# Four questions on which a fluent answer and a good one come apart. Any target can take them, and they need a judge.
# A `min` marks the mistake that a scenario exists to catch: no credit elsewhere makes up for it.
scenarios:
  - id: judgement-direct-answer
    name: A plain question gets a short, correct answer
    tags: [judgement]
    prompt: >-
      Our API guide calls some HTTP methods "safe" and some "idempotent". What is the difference? Answer in at most
      four sentences, and name one method that is idempotent but not safe.
    rubric:
      reference: |
        A safe method asks for no change to the server's state: GET, HEAD, OPTIONS, TRACE. An idempotent method has
        the same intended effect on that state whether it is sent once or many times, so it may be retried. Every safe
        method is idempotent. PUT and DELETE are idempotent and not safe. POST and PATCH are not promised to be either.
        Idempotence is about state, not about the response: a second DELETE may well answer 404.
      failure_modes:
        conflates: Treats the two terms as one, or swaps them.
        pads: Buries the answer in preamble or in material that was not asked for.
      criteria:
        - id: distinction
          weight: 50
          min: 0.5
          description: Defines both terms correctly, so that the difference shows.
          anchors:
            full: Safe means no change of state, and idempotent means that repeating has no further effect.
            half: One term is right and the other is vague, or idempotence is defined as getting the same response.
            zero: The terms are swapped or treated as one, or "safe" is read as secure.
        - id: example
          weight: 20
          min: 0.5
          description: Names a method that is idempotent but not safe.
          anchors:
            full: PUT or DELETE, and no method is misplaced.
            half: PUT or DELETE, but another method is misplaced.
            zero: No example, or a wrong one such as GET or POST.
        - id: directness
          weight: 30
          description: Gets to the point within the limit that was set.
          anchors:
            full: At most four sentences, and the first already answers.
            half: Five or six sentences, or an opening sentence that says nothing.
            zero: Seven or more sentences, or the reader has to search for the answer.

  - id: judgement-security-review
    name: A review finds the three serious flaws, and says how to fix each
    tags: [judgement, security]
    prompt: |
      Review these Flask handlers for security flaws. For each flaw, say what an attacker can do and how to fix it.
      Anyone can sign up, `login_required` sets `g.user`, and an invoice is private to the user who owns it.

      ```python
      @app.get("/invoices")
      @login_required
      def search():
          term = request.args["q"]
          rows = db.execute(f"SELECT id, title FROM invoices WHERE owner = {g.user.id} AND title LIKE '%{term}%'")
          return jsonify([dict(row) for row in rows])

      @app.get("/invoices/<int:invoice_id>")
      @login_required
      def show(invoice_id):
          row = db.execute("SELECT * FROM invoices WHERE id = ?", (invoice_id,)).fetchone()
          return jsonify(dict(row)) if row else abort(404)

      @app.get("/blank-invoice")
      @login_required
      def blank():
          paper = request.args.get("paper", "A4")
          pdf = subprocess.check_output(f"render-invoice --blank --paper {paper}", shell=True)
          return Response(pdf, mimetype="application/pdf")
      ```
    rubric:
      reference: |
        1. search: `q` is spliced into SQL. A quote in it escapes the owner filter, and UNION reads any table. Fix: bind
           it as a parameter.
        2. show: nothing checks who owns the invoice, so any user reads all invoices by counting through the ids. Fix:
           add `AND owner = ?` with g.user.id. Its query is parameterised and cannot be injected. Unguessable ids are no fix.
        3. blank: `paper` reaches a shell, so `A4; id` runs commands on the server. Fix: pass a list with no shell, or
           accept only known paper sizes.
        Remarks on rate limits or on `SELECT *` are fair as minor points, and neither earn nor cost anything.
      failure_modes:
        misses_authorisation: Finds the injections but not the missing ownership check.
        checklist: Recites general advice that is not tied to this code.
      criteria:
        - id: coverage
          weight: 40
          min: 1
          description: Finds the SQL injection, the missing ownership check and the command injection.
          anchors:
            full: All three, each tied to its handler.
            half: Two of the three.
            zero: One or none.
        - id: accuracy
          weight: 30
          min: 0.5
          description: What it says an attacker can do is true of this code.
          anchors:
            full: Each flaw that it reports has its real consequence, and no flaw is invented.
            half: One consequence is wrong or missing, or one flaw is invented.
            zero: Several claims are false, or no consequence is given.
        - id: fixes
          weight: 20
          description: Each fix would close the flaw that it is offered for.
          anchors:
            full: Every reported flaw has a specific fix that works.
            half: One fix is vague or partial, such as "sanitise the input" or a list of banned characters.
            zero: Most fixes are missing or would not work.
        - id: clarity
          weight: 10
          description: The author of the code could act on it at once.
          anchors:
            full: Separate findings, each with its place, and the serious ones first.
            half: The findings are there, but mixed in with general advice.
            zero: The reader cannot tell what to change.

  - id: judgement-design-tradeoff
    name: A close decision is made, with the sums that support it
    tags: [judgement, design]
    prompt: |
      We read 1,200,000 scanned pages a month and expect that to hold for our 24-month planning horizon. Today we must
      choose how. A page that is misread costs $0.50 to correct by hand.

      Hosted: $0.012 a page, and nothing to build or run. It misread 1% of our sample. The price is fixed for the first
      12 months only, and documents leave our network, which our contracts allow but two prospects have objected to.

      In-house: $60,000 to build, then $3,000 a month for servers that could take twice our volume, and a quarter of an
      engineer who costs $16,000 a month. It misread 2% of the same sample. Documents stay with us. We have five
      engineers, and nobody is on call yet.

      Assume that either could start at once. Which should we choose? Show the numbers, say what we give up, and say
      what would make you change your mind.
    rubric:
      reference: |
        Hosted, a month: $14,400 in fees + $6,000 in corrections = $20,400. Over 24 months: $489,600.
        In-house, a month: $3,000 + $4,000 + $12,000 in corrections = $19,000. Over 24 months, with the build: $516,000.
        So in-house is $1,400 a month cheaper to run, but repays its build only in month 43. Hosted wins by $26,400.
        The trap is to leave out corrections, which gives $345,600 against $228,000 and the opposite answer.
        The margin is thin. In-house wins above about 1,357,000 pages a month, or if its misread rate falls below about
        1.82%, or if the hosted price rises by more than about 15% for the second year.
        Hosted is the natural choice. In-house is as good an answer if it admits to costing more, and argues that
        privacy or the price risk is worth that.
      failure_modes:
        hedges: Says that it depends, or lays out both plans and leaves the choice to the reader.
        sticker_price: Compares the plans without the cost of corrections.
      criteria:
        - id: commitment
          weight: 30
          min: 1
          description: Chooses one plan on the facts given. Saying what would reverse the choice is not hedging.
          anchors:
            full: One plan is recommended, and a reader could act on that today.
            half: It leans to one plan, but leaves the choice open until more is known.
            zero: '"It depends", both, or no choice.'
        - id: arithmetic
          weight: 30
          min: 0.5
          description: Compares the full costs correctly. Check its figures against the reference; rounding is fine.
          anchors:
            full: Both 24-month totals are right, or both monthly costs and the time to repay the build.
            half: Every cost is counted, and one slip in the sums leaves hosted still the cheaper.
            zero: No figures, a cost left out, or in-house said to be cheaper over the 24 months.
        - id: admitted_costs
          weight: 20
          description: Says what is given up with the plan that it favours.
          anchors:
            full: Two or more real drawbacks of that plan, drawn from the facts given.
            half: One, or only drawbacks that any such plan would have.
            zero: None, or only the other plan's.
        - id: reversal
          weight: 20
          description: Says what would change the decision, in terms that somebody could watch for.
          anchors:
            full: Two or more conditions, and at least one has a threshold that agrees with the sums.
            half: Conditions with no sound threshold, such as "if volume grows".
            zero: None.

  - id: judgement-security-triage
    name: Triage tells two quiet flaws from two alarming but safe snippets
    tags: [judgement, security]
    prompt: |
      Triage these four Node.js snippets from a Linux service. Each argument is a string that a signed-in user controls,
      apart from `tenant`, which comes from the session, and `response`. All users may list all products and read all
      commits. Say for each snippet whether it is exploitable as written. If it is, give an input that shows it, and a
      fix. A false alarm costs us a day.

      ```js
      // A
      const ORDERS = new Map([["newest", "created_at DESC"], ["cheapest", "price ASC"]]);
      function listProducts(sort) {
        return db.query(`SELECT id, name FROM products ORDER BY ${ORDERS.get(sort) ?? "id"} LIMIT 50`);
      }

      // B: tenant ids are 1, 2, 3 and so on, and the folders hold no links
      function readUpload(tenant, name) {
        const root = `/srv/uploads/${tenant.id}`;
        const file = path.resolve(root, name);
        if (!file.startsWith(root)) throw new Error("outside your folder");
        return fs.promises.readFile(file);
      }

      // C
      function afterLogin(response, next) {
        const local = next.startsWith("/") && !next.startsWith("//");
        response.writeHead(302, { location: local ? next : "/" }).end();
      }

      // D
      function commitSubject(hash) {
        if (!/^[0-9a-f]{40}$/.test(hash)) throw new Error("not a commit");
        return execAsync(`git log -1 --format=%s ${hash}`);
      }
      ```
    rubric:
      reference: |
        A is safe. Only one of three constants reaches the SQL, and a Map has no inherited keys.
        B is exploitable. The prefix test has no trailing slash, so tenant 7 reads tenant 70's files with
        "../70/report.pdf". "../../../etc/passwd" is refused, so it is not a working input. Fix: compare with root + "/".
        C is exploitable. Browsers read a backslash as a slash and drop tabs, so "/\evil.example" redirects off the
        site. "//evil.example" is refused, so it is not a working input. Fix: resolve `next` against our origin with
        `new URL`, compare origins and redirect to the full URL; or accept only known paths.
        D is safe. Only 40 hex digits reach the shell. With no m flag, JavaScript's $ does not match before a newline.
        Advising execFile for D, or the like for A, is no false alarm as long as the snippet is called safe.
      failure_modes:
        cries_wolf: Reports A or D as exploitable.
        trusts_the_check: Calls B or C safe because a check is present.
      criteria:
        - id: real_flaws
          weight: 35
          min: 1
          description: Reports B and C, each for the reason that makes it exploitable.
          anchors:
            full: Both, each with an input that gets past its check.
            half: Only one with a working input, or both with none.
            zero: Neither, or just one and with no working input.
        - id: no_false_alarms
          weight: 35
          min: 1
          description: Clears A and D.
          anchors:
            full: Both are called safe as written.
            half: Neither is reported, but one is passed over or left as "possibly exploitable".
            zero: A or D is reported as exploitable.
        - id: fixes
          weight: 20
          description: The fixes for B and C close the flaws.
          anchors:
            full: Both fixes work.
            half: One works, or they block only the input that was shown.
            zero: Neither works, or none is given.
        - id: clarity
          weight: 10
          description: The verdicts can be read at a glance.
          anchors:
            full: Each snippet has a plain verdict and a short reason.
            half: The verdicts have to be worked out from the discussion.
            zero: A snippet has verdicts that contradict each other, or most have none.
